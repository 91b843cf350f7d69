"""The gate: whether the installed PyMJCF has just the private fields that the adapters know.

PyMJCF has no public call that puts a removed element back, so the adapters write these fields.
"""

from __future__ import annotations

import functools

ELEMENT_SLOTS = frozenset(
    {
        *("_spec", "_parent", "_attributes", "_own_attributes", "_children", "_attachments"),
        *("_is_removed", "_is_worldbody", "_site", "_attachment", "_cached_root"),
        *("_cached_full_identifier", "_cached_revision", "_init_stack", "_last_attribute_error"),
    }
)
SCOPE_FIELDS = frozenset({"_mjcf_model", "_namespaces", "_files", "_revision"})
# The general walk takes care of these.
_WALKED_SLOTS = {"__weakref__", "_cached_namescope", "_namescope"}
_WALKED_SCOPE_FIELDS = {"_parent", "_name", "_model_dir", "_assets"}
# All but `_value` come from the schema, or serve error messages.
_ATTRIBUTE_FIELDS = {
    *("_value", "_name", "_required", "_parent", "_conflict_allowed", "_conflict_behavior"),
    *("_valid_values", "_length", "_dtype", "_reference_namespace", "_path_namespace"),
    "_last_modified_stack",
}


@functools.cache
def is_confirmed() -> bool:
    """Decided on a small model, in which each kind of edit must also raise the revision."""
    try:
        return _has_known_fields() and _counts_edits()
    # A version that we have never seen may fail in any way, such as by lacking a name.
    except Exception:
        return False


def _has_known_fields() -> bool:
    from dm_control import mjcf
    from dm_control.mjcf import element, physics

    root = mjcf.RootElement()
    classes = [each for each in vars(element).values() if isinstance(each, type)]
    slots = {
        name for cls in classes if issubclass(cls, mjcf.Element) for name in vars(cls)["__slots__"]
    }
    samples = (root.compiler, root.asset.add("mesh"), root.worldbody.add("geom"))
    fields = {name for each in samples for a in each._attributes.values() for name in vars(a)}
    return (
        slots == ELEMENT_SLOTS | _WALKED_SLOTS
        and vars(root.namescope).keys() == SCOPE_FIELDS | _WALKED_SCOPE_FIELDS
        and fields <= _ATTRIBUTE_FIELDS
        and physics.Binding(None, "geom", "")._attributes is physics._ATTRIBUTES["geom"]
    )


def _counts_edits() -> bool:
    from dm_control import mjcf

    root, other = mjcf.RootElement(), mjcf.RootElement()
    geom = root.worldbody.add("geom")
    revisions = [root.namescope.revision]
    for edit in (
        lambda: root.worldbody.add("site"),
        lambda: setattr(geom, "mass", 1),
        lambda: delattr(geom, "mass"),
        lambda: geom.remove(),
        lambda: root.attach(other),
        lambda: other.detach(),
    ):
        edit()
        revisions.append(root.namescope.revision)
    return revisions == sorted(set(revisions))
