from morning.model.budget import ByteBudget


def test_element_that_does_not_fit_uses_no_bytes():
    budget = ByteBudget(12)
    # "é" is two bytes, "@" is escaped as six, and each element has two quotes and a comma.
    assert [budget.try_add(text) for text in ("é", "@", "abcd", "")] == [True, False, True, False]
    assert budget.remaining_bytes == 0


def test_limit_applies_only_inside_its_block_and_never_raises_the_maximum():
    budget = ByteBudget(100, used_bytes=10)
    with budget.limit_to(20):
        assert [budget.try_reserve(byte_count) for byte_count in (21, 20, 1)] == [False, True, False]
    with budget.limit_to(1000):
        assert budget.remaining_bytes == 70
