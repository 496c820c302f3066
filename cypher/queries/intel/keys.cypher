MATCH (e) WHERE id(e) IN $ids AND NOT (e:User|Machine AND NOT e:Sender|Receiver)
RETURN collect({id: id(e), key: e.entityId}) AS entities
