MATCH (arrivals:GraphwardenArrivals) WHERE id(arrivals) IN $ids
UNWIND arrivals.ids AS id
RETURN collect(id) AS ids
