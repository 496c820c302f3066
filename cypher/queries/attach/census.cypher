// The nodes of the dataset's kinds, and all others that may carry its marks. $others are the
// other attached datasets, and $ours the names of our properties.
MATCH (n:Entity|<<our Flagged>>|<<labels|>>) WHERE (n.importId IS NULL OR NOT EXISTS {
  (d:Dataset {name: n.dataset}) WHERE NOT coalesce(d.attached, false)
})
WITH n, [kind IN $kinds WHERE kind IN labels(n)][0] AS kind, n.<<our dataset>> AS dataset,
     [other IN $others WHERE n[other.prefix + 'dataset'] = other.name] AS holders
WITH *, coalesce(dataset = $dataset, false) AS isMarked
RETURN id(n) AS id, elementId(n) AS element_id, kind,
       left(toStringOrNull(n[$keyProperties[kind]]), $longestKey) AS key,
       dataset, toStringOrNull(n.<<our entityId>>) AS entity_id,
       toStringOrNull(n.<<our verdict>>) AS verdict,
       toStringOrNull(n.<<our knownLabel>>) AS known_label,
       n:Entity AS is_entity, n:<<our Flagged>> AS is_flagged,
       n.<<our wasEntity>> IS NOT NULL AS was_entity,
       any(other IN holders WHERE n[other.prefix + 'wasEntity'] IS NULL) AS is_entity_for_another,
       any(other IN holders WHERE other.prefix = $prefix) AS is_marked_by_another,
       any(other IN holders WHERE other.prefix = $prefix
         AND none(label IN labels(n) WHERE label IN other.kinds)) AS has_left_another,
       CASE WHEN kind IS NULL AND NOT isMarked
         THEN EXISTS { (n)-[:<<types|>>|<<our PREDICTED_LINK>>|JUDGES|INVOLVES]-() }
         ELSE false END AS is_connected,
       CASE WHEN isMarked THEN [] ELSE [name IN keys(n) WHERE name IN $ours] END AS names_in_use
