MATCH (r:Run {dataset: $dataset, status: 'published'}) WHERE r.scoredFingerprint IS NOT NULL
RETURN r.task AS task, r.scoredFingerprint AS fingerprint
