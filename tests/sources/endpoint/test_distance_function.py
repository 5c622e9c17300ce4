import pytest

import kgstore


def test_query_rejects_vectors(serve, demo):
    with pytest.raises(kgstore.UsageError, match=r"vectors=.*kg:distance"):
        kgstore.open(serve(":a :p :b .").url).query("ASK {}", vectors=kgstore.embed(demo, "size"))
