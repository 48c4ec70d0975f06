"""The compiled training loop. `_episode` is the paper's Algorithm 2; it knows nothing of grids.

Notation: s and a are the numbers of a state and an action, and o is an outcome of the problem's
table. q[s, a] is Q(s, a), or -inf while the action a does not exist. Rows of q are padded with
-inf to a whole number of LANES.

Every run has its own SplitMix64 streams, keyed by (seed, run): one for acting, one for combining,
and a new one for each evaluation. So no run, and no evaluation, can change another.

Numba's cache notices changes to this file only, which is why all compiled code is here.
"""

import pickle
from collections.abc import Callable
from typing import Any, NamedTuple

import numba
import numpy as np
from llvmlite import ir
from numba import types, uint64
from numba.core import cgutils
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic

LANES = 8
UNKNOWN, ENDED = -1, -2
SOFTMAX, GUIDED, OBSERVE, FIXED = range(4)  # what a step does after its update
ACTING, COMBINING, EVALUATING = range(3)  # the random streams
EPISODE, STEPS, N_ACTIONS, CHECKPOINT, SHARING = range(5)  # a run's counters
# The highest value in a state, a bound on all the lower ones, and how many actions have the highest
RANK = np.dtype([("top", "f8"), ("second", "f8"), ("ties", "i8")], align=True)
MEASURES = ("env_steps", "n_actions", "steps", "reward", "discounted_return")


class Table(NamedTuple):
    """A `Problem` as the loop reads it."""

    n_actions: int
    n_basic: int
    certain: bool
    first: np.ndarray
    cumulative: np.ndarray  # by outcome: the probability of it and the earlier ones of its entry
    next_state: np.ndarray
    reward: np.ndarray
    terminated: np.ndarray
    arrived: np.ndarray
    fell: np.ndarray
    parts: np.ndarray  # [a, basic action]: how often it occurs in a
    plus: np.ndarray  # [a, basic action]: the action made of both, or UNKNOWN
    starts: np.ndarray  # the states in which episodes begin: first training's, then evaluations'
    start_cumulative: np.ndarray
    start_first: np.ndarray  # where each of those distributions begins in the two arrays above
    uniform_training_starts: bool


class Rules(NamedTuple):
    """A `Sarsa` and a `Plan` as the loop reads them."""

    mode: int
    alpha: float
    alpha_end: float
    epsilon: float
    epsilon_end: float
    gamma: float
    theta: float
    hot: float
    cold: float
    max_parts: int
    share: float
    grows: bool
    initial_q: float
    first_tie: bool
    misprint: bool
    eval_epsilon: float
    episodes: int
    max_steps: int
    checkpoints: np.ndarray


class Memory(NamedTuple):
    """All that a run has to keep between two slices of training."""

    q: np.ndarray
    best: np.ndarray  # by state: its one best action, or UNKNOWN
    ranks: np.ndarray  # by state: a RANK, which is out of date if its `ties` is 0
    tied: np.ndarray  # by state: a bit for each action that has the top value
    existing: np.ndarray  # the first N_ACTIONS are the actions that exist, in order
    created: np.ndarray  # by action: the episode and step at which it was last created
    visits: np.ndarray  # [s, a], counted for users' rules
    seen: (
        np.ndarray
    )  # [s, a], for those and "guided": the state that followed last time, ENDED or UNKNOWN
    paid: np.ndarray  # the same: the reward
    tried: np.ndarray  # by state: the n_tried actions taken there so far
    n_tried: np.ndarray
    compared: np.ndarray  # [a, b], a <= b: how often their outcomes agreed, and were compared
    alike: np.ndarray  # [a, b]: the ratio of those, or what a rule has set
    streams: np.ndarray
    counters: np.ndarray
    drawn: np.ndarray  # scratch: the parts of a new combination
    trace: np.ndarray  # the outcomes of the latest greedy route
    log: np.ndarray  # [checkpoint, evaluation, measure]; steps is negative for a GNR


# No helper allocates, so none needs Numba's reference counting, which would double a step's cost.
# Only compiled code may call one: leaving out the wrappers for Python halves the compile time.
helper: Any = numba.njit(
    _nrt=False,
    forceinline=True,
    error_model="numpy",
    no_cpython_wrapper=True,
    no_cfunc_wrapper=True,
)


# Random numbers

GOLDEN = np.uint64(0x9E3779B97F4A7C15)


@helper
def _mix(z: Any) -> Any:
    z = (z ^ (z >> uint64(30))) * uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> uint64(27))) * uint64(0x94D049BB133111EB)
    return z ^ (z >> uint64(31))


@helper
def _split(stream: Any, label: int) -> Any:
    """The stream that `label` names within another."""
    return _mix(_mix(stream + GOLDEN) + uint64(label))


@helper
def _draw(stream: Any) -> tuple[Any, float, Any]:
    """The advanced stream, a number in [0, 1), and 32 more bits for `_below`."""
    stream += GOLDEN
    bits = _mix(stream)
    return stream, np.int64(bits >> uint64(32)) * 2.0**-32, bits & uint64(0xFFFFFFFF)


@helper
def _below(n: int, bits: Any) -> Any:
    return (bits * uint64(n)) >> uint64(32)


# The greedy choice is most of a step's cost. So each state remembers its best actions, and when
# they must be found anew, LANES values are compared at a time. The vectors are LLVM's own, which it
# turns into whatever instructions the CPU has, with the same answers.


VECTOR = ir.VectorType(ir.DoubleType(), LANES)


def _lanes(context: Any, builder: Any, kind: Any, table: Any, row: Any, column: Any) -> Any:
    """A pointer to table[row, column : column + LANES]. Such tables are aligned to cache lines."""
    array = context.make_array(kind)(context, builder, table)
    pointer = cgutils.get_item_pointer(context, builder, kind, array, [row, column])
    return builder.bitcast(pointer, VECTOR.as_pointer())


def _shuffle(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(ir.IntType(32), LANES)(order))


def _spread(builder: Any, value: Any) -> Any:
    first = builder.insert_element(VECTOR(ir.Undefined), value, ir.IntType(32)(0))
    return _shuffle(builder, first, [0] * LANES)


@intrinsic
def _highest_below(_: Any, q: Any, s: Any, width: Any, limit: Any) -> Any:
    """The highest of q[s, :width] that is below `limit`, or -inf"""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        def larger(x: Any, y: Any) -> Any:
            return builder.select(builder.fcmp_ordered(">", x, y), x, y)

        index, limit = args[2].type, _spread(builder, args[3])
        top = cgutils.alloca_once_value(builder, VECTOR([-np.inf] * LANES))
        with cgutils.for_range_slice(builder, index(0), args[2], index(LANES)) as (column, _):
            lanes = builder.load(_lanes(context, builder, q, *args[:2], column))
            below, so_far = builder.fcmp_ordered("<", lanes, limit), builder.load(top)
            builder.store(builder.select(below, larger(so_far, lanes), so_far), top)
        top = builder.load(top)
        for gap in (4, 2, 1):
            top = larger(top, _shuffle(builder, top, [lane ^ gap for lane in range(LANES)]))
        return builder.extract_element(top, index(0))

    return types.float64(q, types.intp, types.intp, types.float64), emit


@intrinsic
def _equal(_: Any, q: Any, s: Any, column: Any, value: Any) -> Any:
    """q[s, column : column + LANES] == value, as the bits of an integer"""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        lanes = builder.load(_lanes(context, builder, q, *args[:3]))
        equal = builder.fcmp_ordered("==", lanes, _spread(builder, args[3]))
        return builder.zext(builder.bitcast(equal, ir.IntType(LANES)), ir.IntType(64))

    return types.int64(q, types.intp, types.intp, types.float64), emit


@intrinsic
def _blend(_: Any, q: Any, s: Any, alike: Any, a: Any, column: Any, amounts: Any) -> Any:
    """For LANES actions b from `column` on, with amounts = (flat, by_likeness, new):
    q[s, b] += flat + by_likeness * alike[a, b], or = new where alike[a, b] is 1 and b exists"""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        flat, by_likeness, new = (
            _spread(builder, x) for x in cgutils.unpack_tuple(builder, args[5])
        )
        place = _lanes(context, builder, q, *args[:2], args[4])
        old, like = builder.load(place), builder.load(_lanes(context, builder, alike, *args[2:5]))
        moved = builder.fadd(old, builder.fadd(flat, builder.fmul(by_likeness, like)))
        double = builder.fcmp_ordered("==", like, VECTOR([1.0] * LANES))
        exists = builder.fcmp_ordered(">", old, VECTOR([-np.inf] * LANES))
        builder.store(builder.select(builder.and_(double, exists), new, moved), place)

    return types.void(q, types.intp, alike, types.intp, types.intp, amounts), emit


@intrinsic
def _count_bits(_: Any, bits: Any) -> Any:
    return types.int64(types.int64), lambda context, builder, _, args: builder.ctpop(args[0])


# [byte, n]: the position of the byte's nth set bit
NTH_BIT = np.argsort(~np.arange(256)[:, None] >> np.arange(8) & 1, kind="stable").astype(np.uint8)


@helper
def _rank(m: Memory, s: int) -> None:
    """Find a state's best actions anew."""
    rank, width = m.ranks[s], m.q.shape[1]
    top, count, which = _highest_below(m.q, s, width, np.inf), 0, 0
    for chunk in range(uint64(m.tied.shape[1])):
        tied = _equal(m.q, s, chunk * uint64(LANES), top)
        m.tied[s, chunk] = tied
        count += _count_bits(tied)
        which += (np.int64(chunk) * LANES + trailing_zeros(tied)) * (tied != 0)
    m.best[s] = which if count == 1 else UNKNOWN
    rank.top, rank.second, rank.ties = top, _highest_below(m.q, s, width, top), count


@helper
def _break_tie(m: Memory, s: int, bits: Any) -> int:
    skip, chunk, within = np.int64(_below(m.ranks[s].ties, bits)), 0, 0
    for c in range(uint64(m.tied.shape[1])):
        if skip >= 0:
            chunk, within = np.int64(c), skip
        skip -= _count_bits(m.tied[s, c])
    return chunk * LANES + NTH_BIT[m.tied[s, uint64(chunk)], uint64(within)]


@helper
def _choose(rules: Rules, m: Memory, s: int, epsilon: float, stream: Any) -> tuple[Any, Any]:
    """Epsilon-greedy over the actions that exist."""
    stream, u, bits = _draw(stream)
    if u < epsilon:
        return stream, uint64(m.existing[_below(m.counters[N_ACTIONS], bits)])
    if m.best[s] != UNKNOWN:
        return stream, uint64(m.best[s])
    if m.ranks[s].ties == 0:
        _rank(m, s)
    return stream, uint64(_break_tie(m, s, uint64(0) if rules.first_tie else bits))


@helper
def _update(m: Memory, s: int, a: int, change: float) -> None:
    """Move Q(s, a), and keep the state's ranking true, without a look at its row if possible."""
    rank, old = m.ranks[s], m.q[s, a]
    m.q[s, a] = new = old + change
    if m.best[s] == np.int64(a):
        if new > rank.second:
            rank.top = new
            return
    elif new < rank.top:
        rank.second = max(rank.second, new)
        if old != rank.top:
            return
        if rank.ties > 2:
            rank.ties -= 1
            m.tied[s, a // uint64(LANES)] ^= 1 << (a % uint64(LANES))
            return
    _rank(m, s)


# The world


@helper
def _search(cumulative: np.ndarray, low: int, high: int, u: float) -> Any:
    """The first position in [low, high) whose cumulative probability exceeds u."""
    size = high - low
    while size > 1:
        half = size >> 1
        low += half * (cumulative[uint64(low + half - 1)] <= u)
        size -= half
    return uint64(low)


@helper
def _begin(table: Table, distribution: int, stream: Any) -> tuple[Any, Any]:
    stream, u, bits = _draw(stream)
    low, high = table.start_first[distribution], table.start_first[distribution + 1]
    if distribution == 0 and table.uniform_training_starts:
        return stream, uint64(table.starts[_below(high, bits)])
    return stream, uint64(table.starts[_search(table.start_cumulative, low, high, u)])


@helper
def _take(table: Table, s: int, a: int, stream: Any) -> tuple[Any, Any]:
    entry = s * uint64(table.n_actions) + a
    if table.certain:
        return stream, entry
    stream, u, _ = _draw(stream)
    return stream, _search(table.cumulative, table.first[entry], table.first[entry + uint64(1)], u)


# Combining


@helper
def _create(rules: Rules, m: Memory, a: int, step: int) -> None:
    """Add a to the action set, in every state."""
    for s in range(len(m.q)):
        m.q[s, a] = rules.initial_q
        m.best[s], m.ranks[s].ties = UNKNOWN, 0
    m.created[a, 0], m.created[a, 1] = m.counters[EPISODE], m.counters[STEPS] + step
    place = m.counters[N_ACTIONS]
    m.counters[N_ACTIONS] += 1
    while place > 0 and m.existing[place - 1] > a:
        m.existing[place] = m.existing[place - 1]
        place -= 1
    m.existing[place] = a


@helper
def _softmax(q: np.ndarray, s: int, n_basic: int, tau: float, u: float) -> int:
    """Eq. 5 over the basic actions. Subtracting the maximum keeps it finite at any temperature."""
    top, total = -np.inf, 0.0
    for a in range(n_basic):
        top = max(top, q[s, a])
    for a in range(n_basic):
        total += np.exp((q[s, a] - top) / tau)
    so_far = 0.0
    for a in range(n_basic - 1):
        so_far += np.exp((q[s, a] - top) / tau)
        if u * total < so_far:
            return a
    return n_basic - 1


@helper
def _combine(table: Table, rules: Rules, m: Memory, s: int, step: int) -> None:
    """Lines 10 to 13. Generalised to max_parts above 2: first draw how many parts, uniformly."""
    stream, u, bits = _draw(m.streams[COMBINING])
    if u < rules.theta:  # line 10
        tau = rules.cold + (rules.hot - rules.cold) * (rules.max_steps - step) / rules.max_steps
        for part in range(table.n_basic):
            m.drawn[part] = 0
        for _ in range(2 + np.int64(_below(rules.max_parts - 1, bits))):  # line 11
            stream, u, bits = _draw(stream)
            m.drawn[_softmax(m.q, s, table.n_basic, tau, u)] += 1
        for a in range(table.n_basic, table.n_actions):  # line 12
            if m.q[s, a] == -np.inf and _same(table.parts[a], m.drawn):
                _create(rules, m, a, step)  # line 13
    m.streams[COMBINING] = stream


@helper
def _same(x: np.ndarray, y: np.ndarray) -> bool:
    i = 0
    while i < len(x) and x[i] == y[i]:
        i += 1
    return i == len(x)


# Guided combining


@helper
def _observe(table: Table, m: Memory, s: int, a: int, o: int) -> bool:
    """Remember what a did in s. Returns whether that is news."""
    if m.seen[s, a] == UNKNOWN:
        m.tried[s, m.n_tried[s]] = a
        m.n_tried[s] += 1
    after = ENDED if table.terminated[o] else np.int64(table.next_state[o])
    news = after != m.seen[s, a] or table.reward[o] != m.paid[s, a]
    m.seen[s, a], m.paid[s, a] = after, table.reward[o]
    return news


@helper
def _compare(m: Memory, s: int, a: int) -> None:
    """Hold a's outcome against that of each other action tried in s."""
    after, reward = m.seen[s, a], m.paid[s, a]
    for n in range(uint64(m.n_tried[s])):
        b = m.tried[s, n]
        if after == np.int64(s) and m.seen[s, b] == after:
            continue  # that both went nowhere says nothing of what they do
        counts = m.compared[min(a, b), max(a, b)]
        counts[0] += (m.seen[s, b] == after) & (m.paid[s, b] == reward)
        counts[1] += 1
        m.alike[a, b] = m.alike[b, a] = counts[0] / counts[1]


@helper
def _share(m: Memory, s: int, a: int, change: float, weight: float, everyone: bool) -> None:
    """Move Q(s, a) by `change`. Its doubles take the same value. The others move by `weight` of
    the change, times their likeness to a unless it is for `everyone`."""
    change = max(-1e150, min(change, 1e150))  # no sharing can then make a value overflow
    amounts = weight * change * everyone, weight * change * (not everyone), m.q[s, a] + change
    for column in range(0, m.q.shape[1], LANES):
        _blend(m.q, s, m.alike, a, column, amounts)
    _rank(m, s)


@helper
def _extend(
    table: Table, rules: Rules, m: Memory, s: int, a: int, s2: int, a2: int, good: bool, step: int
) -> None:
    """a and then a2 is a habit, so a with one part of a2 may get there sooner. Make that worth a
    try in s. If it does not exist, and the step went well, create it with the chance theta."""
    m.streams[COMBINING], u, _ = _draw(m.streams[COMBINING])
    for part in range(table.n_basic):
        b = table.plus[a, part]
        if table.parts[a2, part] == 0 or b == UNKNOWN or m.seen[s, b] != UNKNOWN:
            continue
        if m.q[s, b] == -np.inf:
            if not (good and u < rules.theta):
                continue
            _create(rules, m, b, step)
            for state in range(len(m.q)):
                m.q[state, b] = min(m.q[state, a], m.q[state, part])
        m.q[s, b] = max(m.q[s, b], m.q[s2, a2])
        m.best[s], m.ranks[s].ties = UNKNOWN, 0


@helper
def _update_observing(
    table: Table, rules: Rules, m: Memory, s: int, a: int, o: int, a2: int, change: float, step: int
) -> None:
    """Line 8 for "guided", and for a user's rule. A habit is a best action tried here before."""
    guided, s2 = rules.mode == GUIDED, uint64(table.next_state[o])
    if m.ranks[s].ties == 0:
        _rank(m, s)
    habit = guided and m.seen[s, a] != UNKNOWN and m.q[s, a] == m.ranks[s].top
    if _observe(table, m, s, a, o) and guided:
        _compare(m, s, a)
    if not guided:
        m.visits[s, a] += 1
    if guided or m.counters[SHARING]:
        _share(m, s, a, change, rules.share if guided else 1.0, habit)
    else:
        _update(m, s, a, change)
    if habit and rules.grows and not table.terminated[o] and m.seen[s2, a2] != UNKNOWN:
        _extend(table, rules, m, s, a, s2, a2, change > 0, step)


# Training and evaluation


@helper
def _episode(table: Table, rules: Rules, m: Memory, alpha: float, epsilon: float) -> int:
    """Lines 3 to 14 of Algorithm 2, or without `_combine` Algorithm 1. Returns the steps taken."""
    observing = rules.mode == GUIDED or rules.mode == OBSERVE
    combining = rules.mode == SOFTMAX and m.counters[N_ACTIONS] < table.n_actions
    stream, s = _begin(table, 0, m.streams[ACTING])  # line 3
    stream, a = _choose(rules, m, s, epsilon, stream)  # line 4
    step, terminal = 0, False
    while not terminal and step < rules.max_steps:  # lines 5 and 14
        step += 1
        stream, o = _take(table, s, a, stream)  # line 6
        target, s2, terminal = table.reward[o], uint64(table.next_state[o]), table.terminated[o]
        a2 = a
        if not terminal:
            stream, a2 = _choose(rules, m, s2, epsilon, stream)  # line 7
            target += rules.gamma * (m.q[s, a] if rules.misprint else m.q[s2, a2])
        change = alpha * (target - m.q[s, a])  # line 8, as in Eq. 4
        if observing:
            _update_observing(table, rules, m, s, a, o, a2, change, step)
        else:
            _update(m, s, a, change)
        s, a = s2, a2  # line 9
        if combining and not terminal:
            _combine(table, rules, m, s, step)  # lines 10 to 13
    m.streams[ACTING] = stream
    return step


@helper
def _evaluate(table: Table, rules: Rules, m: Memory, distribution: int) -> int:
    """Log one greedy route, taken without learning. A fall ends it. Returns the steps taken."""
    stream, s = _begin(table, distribution, _split(m.streams[EVALUATING], m.counters[EPISODE]))
    step, total, discounted, discount, ended, reached = 0, 0.0, 0.0, 1.0, False, False
    while not ended and step < rules.max_steps:
        stream, a = _choose(rules, m, s, rules.eval_epsilon, stream)
        stream, o = _take(table, s, a, stream)
        m.trace[step] = o
        step += 1
        total += table.reward[o]
        discounted += discount * table.reward[o]
        discount = discount * rules.gamma if discount > 1e-200 else 0.0  # denormals are slow
        s = uint64(table.next_state[o])
        ended, reached = table.terminated[o] | table.fell[o], table.arrived[o]
    log = m.log[m.counters[CHECKPOINT], distribution - 1]
    log[0], log[1] = m.counters[STEPS], m.counters[N_ACTIONS]
    log[2], log[3], log[4] = step if reached else -step, total, discounted
    return step


def advance(table: Table, rules: Rules, m: Memory, until: int, budget: int) -> None:
    """Train up to episode `until`, or until `budget` steps are spent, logging each checkpoint."""
    if m.counters[EPISODE] == 0:  # the streams hold the seed and the run's number
        key = _split(_mix(m.streams[0]), m.streams[1])
        for stream in range(3):
            m.streams[stream] = _split(key, stream)
    per_episode = 1 / max(rules.episodes - 1, 1)
    while m.counters[EPISODE] < until and budget > 0:  # line 2
        progress = m.counters[EPISODE] * per_episode
        alpha = rules.alpha + (rules.alpha_end - rules.alpha) * progress
        epsilon = rules.epsilon + (rules.epsilon_end - rules.epsilon) * progress
        m.counters[EPISODE] += 1
        steps = _episode(table, rules, m, alpha, epsilon)
        m.counters[STEPS] += steps
        budget -= steps
        if m.counters[EPISODE] == rules.checkpoints[m.counters[CHECKPOINT]]:
            for distribution in range(1, len(table.start_first) - 1):
                budget -= _evaluate(table, rules, m, distribution)
            m.counters[CHECKPOINT] += 1


def compile_advance(*example: Any) -> Callable[..., None]:
    """`advance` as machine code for arguments like these, from Numba's cache where that works."""
    signature = tuple(numba.typeof(argument) for argument in example)
    jit: Any = numba.njit(nogil=True, _nrt=False, no_cfunc_wrapper=True, error_model="numpy")
    compiled = jit(advance)
    try:
        compiled.enable_caching()
        try:
            compiled.compile(signature)
        except (EOFError, pickle.UnpicklingError):  # a cache file was cut short: write it anew
            compiled.recompile()
            compiled.compile(signature)
    except (RuntimeError, OSError):  # there is nowhere to keep a cache, or no room
        compiled = jit(advance)
        compiled.compile(signature)
    return compiled.overloads[signature].entry_point
