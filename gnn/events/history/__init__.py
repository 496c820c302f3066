"""The history of an event's parties and identifiers: spending, sharing and known threats."""
