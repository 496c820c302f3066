"""Which rows are the same event or entity, and what each import said of them.

`keys` and `kinds` decide what identifies a table's rows, and `entity_ids` names its entities.
`matching` pairs the rows with stored events, which `index` finds without a scan. `updates` writes
the differences, and `journal` keeps what is needed to take an import back.
"""
