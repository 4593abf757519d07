/* A model of the pool's two wake-up protocols, for the Spin model checker.
 *
 * Workers: Scheduler's invariant 3. `atomic` stands for its lock, and the semaphores are posted
 * outside it. Each task keeps its worker for ever, so each needs a worker of its own.
 * Futures: FutureState's status and has_sleeper_, which no lock covers.
 *
 * A dropped wake-up leaves a process asleep, which Spin reports as an invalid end state.
 * -DFUTURES chooses the second protocol, and -DFAULT plants such a fault.
 */

#ifndef FUTURES

#define WORKERS 4
#define NOBODY WORKERS

byte queued, started;
byte idle[WORKERS], idle_count;
byte waking = NOBODY;

byte tokens[WORKERS];

inline wake_one() {
  if
  :: waking == NOBODY && idle_count > 0 && queued > 0 -> waking = idle[idle_count - 1]; target = waking
  :: else
  fi
}

inline unpark() {
  if
  :: target != NOBODY -> d_step { tokens[target]++; target = NOBODY }
  :: else
  fi
}

inline set_busy() {
  i = 0;
  do
  :: i < idle_count && idle[i] != me -> i++
  :: i + 1 < idle_count && idle[i] == me -> idle[i] = idle[i + 1]; idle[i + 1] = me; i++
  :: i + 1 == idle_count && idle[i] == me -> idle[i] = 0; idle_count--; break
  :: i == idle_count -> break
  od;
  i = 0;
  if
  :: waking == me -> waking = NOBODY
  :: else
  fi
}

active [WORKERS] proctype worker() {
  byte me = _pid, target = NOBODY, i;
  bool has_task, timed_out;
  do
  :: atomic {
      set_busy();
      if
      :: queued > 0 ->
        queued--; started++; has_task = true;
#ifndef FAULT
        wake_one()
#endif
      :: else -> idle[idle_count] = me; idle_count++
      fi
    }
    unpark();
    if
    :: has_task -> break
    :: atomic { !has_task && tokens[me] > 0 -> tokens[me]-- }
    :: !has_task && !timed_out -> timed_out = true  /* Woken for no reason. */
    fi
  od
}

proctype submitter(byte tasks) {
  byte target = NOBODY;
  do
  :: tasks > 0 -> atomic { tasks--; queued++; wake_one() } unpark()
  :: else -> break
  od
}

init {
  atomic { run submitter(WORKERS - 1); run submitter(1) }
  started == WORKERS
}

#else

mtype = {pending, running, succeeded, cancelled};
mtype status = pending;
bool has_sleeper, mutex, asleep[2];
byte completions;

inline move(from, to) {
  d_step { moved = status == from; status = (moved -> to : status) }
  if
  :: moved && to != running ->
    completions++;
    assert(completions == 1);
    if
    :: has_sleeper ->
#ifndef FAULT
      !mutex;
#endif
      d_step { asleep[0] = false; asleep[1] = false }
    :: else
    fi
  :: else
  fi
}

active [2] proctype waiter() {
  atomic { !mutex -> mutex = true }
  has_sleeper = true;
  do
  :: status == succeeded || status == cancelled -> break
  :: else ->
    d_step { asleep[_pid] = true; mutex = false }
    !asleep[_pid];
    atomic { !mutex -> mutex = true }
  od;
  mutex = false
}

active proctype task() {
  bool moved;
  move(pending, running);
  if
  :: moved -> move(running, succeeded)
  :: else
  fi
}

active proctype canceller() {
  bool moved;
  move(pending, cancelled);
  if
  :: !moved -> move(running, cancelled)
  :: else
  fi
}

#endif
