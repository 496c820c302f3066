MATCH (arrivals:GraphwardenArrivals) WHERE id(arrivals) IN $ids AND arrivals.dataset = $dataset
DELETE arrivals
