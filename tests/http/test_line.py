from shoal.http.admission.line import Line, State


def line_of(seats=4, share=100, clock=lambda: 0):
    return Line(seats=seats, share=share, patience=20, clock=clock)


def seated(places):
    return [place for place in places if place.state is State.SEATED]


def test_one_caller_gets_half_of_the_seats_and_another_sits_at_once():
    line = line_of()
    flood = [line.join("flood") for _ in range(50)]
    assert seated(flood) == flood[:2]
    assert line.join("other").state is State.SEATED


def test_callers_take_turns_however_many_requests_each_has():
    line = line_of(seats=1)
    places = [line.join(caller) for caller in "aaaaabbc"]
    order = ""
    while now := seated(places):
        order += now[0].caller
        line.leave(now[0])
    assert order == "aabcabaa"
    assert [line.present(caller) for caller in "abc"] == [0, 0, 0]


def test_one_who_leaves_the_line_is_never_seated():
    line = line_of(seats=1)
    first, second, third = (line.join(caller) for caller in "abc")
    for place in (second, second, first):
        line.leave(place)
    line.seat(second)
    assert (second.state, third.state) == (State.GONE, State.SEATED)


def test_slow_requests_give_up_their_seats_but_only_so_many_run():
    line, places = line_of(), []
    for caller, running in (("a", 8), ("b", 16), ("c", 24), ("d", 32), ("e", 32)):
        places += [line.join(caller) for _ in range(20)]
        while now := seated(places):
            line.stand_aside(now[0])
        assert sum(place.state is State.ASIDE for place in places) == running


def test_a_full_share_refuses_only_its_holder():
    line = line_of(share=5)
    for _ in range(5):
        line.join("flood")
    assert (line.has_room("flood"), line.has_room("other")) == (False, True)


def test_a_full_line_still_takes_those_who_hold_little_of_it():
    line = line_of(seats=1, share=10)
    for caller in [*range(10)] * 9 + ["modest"]:
        line.join(str(caller))
    assert [line.has_room(caller) for caller in ("3", "modest", "new")] == [False, True, True]


def test_a_line_stops_moving_only_for_one_who_has_long_waited():
    now = 0
    line = line_of(seats=1, clock=lambda: now)
    line.join("a"), line.join("a")
    now = 10
    assert line.is_moving("a")
    now = 11
    assert (line.is_moving("a"), line.is_moving("b")) == (False, True)
