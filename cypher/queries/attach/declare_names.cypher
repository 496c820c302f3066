// Neo4j warns of a name that it has never stored, and the reports ask for these.
CALL () { UNWIND $labels AS name CALL db.createLabel(name) FINISH }
CALL () { UNWIND $properties AS name CALL db.createProperty(name) FINISH }
CALL db.createRelationshipType($type)
