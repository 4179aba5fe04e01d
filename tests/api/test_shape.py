from types import SimpleNamespace

from rest_framework import serializers

from shoal.api.shape import Shape


class Fields(serializers.Serializer):
    plain = serializers.IntegerField()
    through_none = serializers.IntegerField(source="nothing.number", allow_null=True)
    through_mapping = serializers.IntegerField(source="mapping.values")
    called = serializers.CharField(source="shout")
    defaulted = serializers.BooleanField(default=False)
    left_out = serializers.CharField(required=False)
    secret = serializers.CharField(source="text", write_only=True)
    whole = serializers.SerializerMethodField()

    def get_whole(self, thing):
        return thing.plain + 1


class Quick(Shape, Fields):
    pass


def test_a_shape_renders_as_a_plain_serializer_does():
    thing = SimpleNamespace(plain=1, nothing=None, mapping={"values": 2}, text="a", shout=lambda: "A")
    expected = {"plain": 1, "through_none": None, "through_mapping": 2, "called": "A", "defaulted": False, "whole": 2}
    assert Quick(thing).data == Fields(thing).data == expected
