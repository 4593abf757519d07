/* A model of the wake-up protocol, for the Spin model checker: Scheduler's invariant 3, and the
 * Parker's token, which is handled outside the scheduler's lock. `atomic` stands for that lock.
 *
 * Each task keeps its worker for ever, so each needs a worker of its own, and a wake-up that is
 * dropped leaves a task queued and a worker asleep. Spin reports that as an invalid end state.
 * -DFAULT=N plants such a fault.
 */

#define WORKERS 3
#define NOBODY WORKERS

mtype = {empty_, sleeping, token};

byte queued, started;
byte idle[WORKERS], idle_count;
byte waking = NOBODY;

mtype state[WORKERS] = empty_;
bool mutex[WORKERS], asleep[WORKERS];

inline wake_one() {
  if
  :: waking == NOBODY && idle_count > 0 && queued > 0 -> waking = idle[idle_count - 1]; target = waking
  :: else
  fi
}

inline unpark() {
  if
  :: target != NOBODY ->
    d_step { seen = state[target]; state[target] = token }
    if
    :: seen == sleeping ->
#if FAULT != 1
      !mutex[target];
#endif
      asleep[target] = false
    :: else
    fi;
    target = NOBODY
  :: else
  fi
}

inline park() {
  d_step { mutex[me] = true }
  d_step { seen = state[me]; state[me] = sleeping }
  do
  :: seen == token || state[me] == token -> break
  :: else ->
    d_step { asleep[me] = true; mutex[me] = false }
    !asleep[me];
    mutex[me] = true
  od;
  state[me] = empty_;
  mutex[me] = false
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
  mtype seen;
  bool has_task, timed_out;
  do
  :: atomic {
      set_busy();
      if
      :: queued > 0 ->
        queued--; started++; has_task = true;
#if FAULT != 2
        wake_one()
#endif
      :: else -> idle[idle_count] = me; idle_count++
      fi
    }
    unpark();
    if
    :: has_task -> break
    :: !has_task && state[me] == token -> state[me] = empty_  /* It came during the spin. */
    :: !has_task && !timed_out -> timed_out = true            /* A wake-up for no reason. */
    :: !has_task -> park()
    fi
  od
}

proctype submitter(byte tasks) {
  byte target = NOBODY;
  mtype seen;
  do
  :: tasks > 0 -> atomic { tasks--; queued++; wake_one() } unpark()
  :: else -> break
  od
}

init {
  atomic { run submitter(WORKERS - 1); run submitter(1) }
  started == WORKERS
}
