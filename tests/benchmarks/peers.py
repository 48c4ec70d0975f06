"""SARSA as others would run it: a plain compiled loop, and the table-rl library.

Both read the same table as actcomb. Given combinations they start with all of them, which spares
them the work of Algorithm 2's lines 10 to 13, and they evaluate nothing.
"""

import numba
import numpy as np
import table_rl


@numba.njit(inline="always")
def uniform(state):
    """xorshift64*, which costs a third of Numba's own generator."""
    x = state[0]
    x ^= x >> np.uint64(12)
    x ^= x << np.uint64(25)
    x ^= x >> np.uint64(27)
    state[0] = x
    return np.int64((x * np.uint64(0x2545F4914F6CDD1D)) >> np.uint64(11)) * 2.0**-53


@numba.njit(inline="always")
def epsilon_greedy(q, s, state):
    n = q.shape[1]
    if uniform(state) < 0.1:
        return int(uniform(state) * n)
    best, top, ties = 0, q[s, 0], 1
    for a in range(1, n):
        if q[s, a] > top:
            best, top, ties = a, q[s, a], 1
        elif q[s, a] == top:
            ties += 1
    if ties > 1:
        for _ in range(int(uniform(state) * ties)):
            best += 1
            while q[s, best] != top:
                best += 1
    return best


@numba.njit(_nrt=False)
def plain_run(q, state, first, probability, next_state, reward, terminated, starts, episodes):
    steps, certain = 0, len(next_state) == q.size
    for _ in range(episodes):
        s = starts[int(uniform(state) * len(starts))]
        a = epsilon_greedy(q, s, state)
        for _ in range(1_000):
            steps += 1
            o = s * q.shape[1] + a
            if not certain:
                o, last, u = first[o], first[o + 1] - 1, uniform(state)
                while o < last and u >= probability[o]:
                    u -= probability[o]
                    o += 1
            if terminated[o]:
                q[s, a] += 0.3 * (reward[o] - q[s, a])
                break
            s2 = np.int64(next_state[o])
            a2 = epsilon_greedy(q, s2, state)
            q[s, a] += 0.3 * (reward[o] + 0.9 * q[s2, a2] - q[s, a])
            s, a = s2, a2
    return steps


def plain(problem, runs, episodes=20_000):
    """The steps that `runs` runs of the plain loop take."""
    arrays = problem.first, np.array(problem.probability), problem.next_state, problem.reward
    table = *arrays, problem.terminated, np.flatnonzero(problem.train_from)
    shape = len(problem.states), len(problem.actions)
    seeds = np.random.SeedSequence(0).generate_state(runs, np.uint64)
    return sum(plain_run(np.zeros(shape), np.array([seed]), *table, episodes) for seed in seeds)


def library(problem, episodes=20_000):
    """The steps that one run of table-rl has taken after each episode. Moves must be certain."""
    n = len(problem.actions)
    agent = table_rl.learners.SARSA(
        len(problem.states),
        n,
        table_rl.step_size_schedulers.ConstantStepSize(0.3),
        table_rl.explorers.ConstantEpsilonGreedy(0.1, n),
        discount=0.9,
    )
    table = list(
        zip(*(x.tolist() for x in (problem.next_state, problem.reward, problem.terminated)))
    )
    steps = []
    for s in np.random.default_rng(0).choice(len(problem.states), episodes, p=problem.train_from):
        for step in range(1, 1_001):
            s, reward, terminated = table[s * n + agent.act(s, True)]
            agent.observe(s, reward, terminated, step == 1_000, True)
            if terminated:
                break
        steps.append(step)
    return np.cumsum(steps)
