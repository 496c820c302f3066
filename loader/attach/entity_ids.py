"""Giving each member an entityId that spells its key and that no other member has."""

from loader.attach.census import Node


def assign(members: list[Node], kinds: list[str]) -> dict[int, str]:
    """Return each member's entityId by its internal id. One that still fits is kept."""
    assigned = {
        node.id: node.entity_id
        for node in members
        if node.entity_id
        and node.is_marked
        and not node.has_copied_marks
        and node.is_spelled(node.entity_id)
    }
    kind_by_id = {assigned[node.id]: node.kind for node in members if node.id in assigned}
    for kind in kinds:
        of_kind = [node for node in members if node.kind == kind]
        is_qualified = _is_qualified(of_kind, assigned, kind_by_id)
        waiting = (node for node in of_kind if node.id not in assigned)
        # Where a key repeats, a member whose properties were replaced comes before a new node.
        for node in sorted(waiting, key=lambda node: (not node.has_joined, node.id)):
            entity_id = node.key
            if entity_id and (is_qualified or kind_by_id.get(entity_id, kind) != kind):
                entity_id = f"{kind}:{entity_id}"
            if not entity_id or entity_id in kind_by_id:
                entity_id = node.element_id
            assigned[node.id], kind_by_id[entity_id] = entity_id, kind
    return assigned


def _is_qualified(
    of_kind: list[Node], assigned: dict[int, str], kind_by_id: dict[str, str | None]
) -> bool:
    """A kind whose keys clash with another's when it joins has all qualified, as in Phone:7."""
    if settled := [node for node in of_kind if node.id in assigned]:
        return all(assigned[node.id] != node.key for node in settled)
    return any(node.key in kind_by_id for node in of_kind)
