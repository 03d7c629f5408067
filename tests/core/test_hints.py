"""The stand-ins that hot modules use in place of `dataclasses` and `typing`."""

from hdr.util.hints import TypedDict, fast_dataclass


@fast_dataclass
class Parcel:
    name: str
    weight: int = 1
    labels: list[str] = []


def test_a_record_takes_its_fields_by_position_or_by_name():
    assert vars(Parcel("a", labels=["x"])) == {"name": "a", "weight": 1, "labels": ["x"]}
    assert vars(Parcel(weight=2, name="b")) == {"name": "b", "weight": 2, "labels": []}


def test_records_do_not_share_a_mutable_default():
    Parcel("a").labels.append("x")
    assert Parcel("b").labels == []


def test_a_typed_dict_builds_a_plain_dict_which_marshal_can_store():
    class Size(TypedDict, total=False):
        width: int

    assert (type(Size(width=1)), Size(width=1)) == (dict, {"width": 1})
