CALL gds.kcore.mutate('graphwarden.partners.' + $dataset, {mutateProperty: 'coreNumber'})
YIELD nodePropertiesWritten;

CALL gds.triangleCount.mutate('graphwarden.partners.' + $dataset, {mutateProperty: 'triangles'})
YIELD nodePropertiesWritten;

CALL gds.leiden.mutate('graphwarden.partners.' + $dataset, {
  mutateProperty: 'community', randomSeed: 0, concurrency: 1
}) YIELD nodePropertiesWritten;

CALL gds.wcc.mutate('graphwarden.partners.' + $dataset, {mutateProperty: 'component'})
YIELD nodePropertiesWritten;
