MATCH ()-[event:<<types|>>]->() WHERE id(event) IN $ids AND event.<<our predictedType>> IS NOT NULL
REMOVE event.<<our threatScore>>, event.<<our predictedType>>
