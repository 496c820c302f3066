CREATE (:GraphwardenHashes {
  dataset: $dataset, importId: $importId, first: $first, last: $last, hashes: $hashes
})
