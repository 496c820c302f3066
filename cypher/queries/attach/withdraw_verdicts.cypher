MATCH (v:Verdict) WHERE id(v) IN $ids AND v.dataset = $dataset
SET v.withdrawnAt = datetime()
