import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.Comparator;
import java.util.List;
import java.util.TreeSet;
import java.util.concurrent.*;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;

/**
 * Plays scenarios on the JDK's pool, as scenario_player.cc does on ours.
 *
 * <p>Where a documented difference shows, it brings the JDK's pool into line by hand, and names the
 * difference at the end of that step's output.
 */
public class ScenarioPlayer {
  public static void main(String[] arguments) throws Exception {
    var input = new BufferedReader(new InputStreamReader(System.in));
    var output = new StringBuilder();
    ScenarioPlayer scenario = null;
    for (String line; (line = input.readLine()) != null; ) {
      String[] words = (line + " 0 0").split(" ");
      if (words[0].equals("new")) {
        if (scenario != null) scenario.close();
        scenario = new ScenarioPlayer(words);
      }
      output.append(scenario.play(words)).append('\n');
    }
    System.out.print(output);
    System.exit(0);
  }

  final class Probe implements Runnable {
    final int index = probes.size();
    final Semaphore gate = new Semaphore(0);
    int priority;
    Runnable task = this;
    FutureTask<?> future;
    boolean dropped;
    volatile char phase = '-';
    volatile boolean released, mustThrow, interrupted;

    @Override
    public void run() {
      if (Thread.currentThread() == caller) {
        phase = 'C';
        return;
      }
      phase = 'R';
      while (true) {
        try {
          gate.acquire();
          break;
        } catch (InterruptedException e) {
          interrupted = true;
        }
      }
      phase = 'E';
      if (mustThrow) throw new IllegalStateException("as told");
    }
  }

  final Thread caller = Thread.currentThread();
  final List<Probe> probes = new CopyOnWriteArrayList<>();
  final List<Thread> threads = new CopyOnWriteArrayList<>();
  final TreeSet<String> excused = new TreeSet<>();
  final AtomicInteger befores = new AtomicInteger(), afters = new AtomicInteger(),
      failedAfters = new AtomicInteger(), uncaught = new AtomicInteger(),
      terminations = new AtomicInteger();
  final ThreadPoolExecutor pool;
  RejectedExecutionHandler policy = new ThreadPoolExecutor.AbortPolicy();
  int rejected, handled, depth;

  ScenarioPlayer(String[] words) {
    int capacity = Integer.parseInt(words[4]);
    BlockingQueue<Runnable> queue = switch (words[3]) {
      case "linked" -> new LinkedBlockingQueue<>(capacity < 0 ? Integer.MAX_VALUE : capacity);
      case "array" -> new ArrayBlockingQueue<>(capacity);
      case "hand-off" -> new SynchronousQueue<>();
      case "priority" -> new PriorityBlockingQueue<>(1,
          Comparator.comparing(this::probeOf,
              Comparator.<Probe>comparingInt(p -> -p.priority).thenComparingInt(p -> p.index)));
      default -> new LinkedBlockingDeque<>(capacity) {
        @Override
        public boolean offer(Runnable task) {
          return offerFirst(task);
        }
      };
    };
    pool = new ThreadPoolExecutor(Integer.parseInt(words[1]), Integer.parseInt(words[2]), 1,
        TimeUnit.HOURS, queue, this::newThread, this::reject) {
      @Override
      protected void beforeExecute(Thread thread, Runnable task) {
        befores.incrementAndGet();
      }

      @Override
      protected void afterExecute(Runnable task, Throwable thrown) {
        (thrown == null ? afters : failedAfters).incrementAndGet();
      }

      @Override
      protected void terminated() {
        terminations.incrementAndGet();
      }
    };
  }

  void close() {
    pool.shutdownNow();
    probes.forEach(probe -> probe.gate.release());
  }

  Thread newThread(Runnable body) {
    var thread = new Thread(body);
    thread.setUncaughtExceptionHandler((where, thrown) -> uncaught.incrementAndGet());
    threads.add(thread);
    return thread;
  }

  Probe probeOf(Runnable task) {
    return probes.stream().filter(probe -> probe.task == task).findFirst().get();
  }

  void reject(Runnable task, ThreadPoolExecutor full) {
    if (depth == 0) rejected++;
    boolean evicts = policy instanceof ThreadPoolExecutor.DiscardOldestPolicy && !full.isShutdown();
    Runnable victim = evicts ? full.getQueue().peek() : task;
    if (depth == 50) {
      excused.add("endless-discard-oldest");
      drop(task);
      return;
    }
    depth++;
    try {
      policy.rejectedExecution(task, full);
    } finally {
      depth--;
    }
    if (victim != null) drop(victim);
  }

  void drop(Runnable task) {
    Probe probe = probeOf(task);
    probe.dropped = true;
    if (probe.future != null && probe.future.cancel(false)) excused.add("abandoned-future");
  }

  String play(String[] words) {
    String result;
    try {
      result = act(words);
    } catch (RejectedExecutionException e) {
      result = "rejected";
      Probe probe = probes.get(probes.size() - 1);
      probe.dropped = true;
      probe.future = null; // submit() would not have returned one.
    } catch (IllegalArgumentException e) {
      result = "invalid";
    }
    comeToRest();
    String line = result + " | " + describe();
    for (String name; (name = excused.pollFirst()) != null; ) line += " #" + name;
    return line;
  }

  String act(String[] words) {
    if (words[0].equals("policy")) return setPolicy(words[1]);
    int first = Integer.parseInt(words[1]), second = Integer.parseInt(words[2]);
    switch (words[0]) {
      case "execute", "submit" -> add(words[0].equals("submit"), first);
      case "release", "throw" -> {
        return release(first, words[0].equals("throw"));
      }
      case "remove", "cancel" -> {
        return takeBack(words[0].equals("cancel"), first, second != 0);
      }
      case "prestart" -> {
        return "" + (first == 0 ? pool.prestartAllCoreThreads() : pool.prestartCoreThread() ? 1 : 0);
      }
      case "shutdown-now" -> {
        String order = "drained";
        for (Runnable task : pool.shutdownNow()) {
          order += " " + probeOf(task).index;
          drop(task);
        }
        return order;
      }
      case "shutdown" -> pool.shutdown();
      case "resize" -> resize(first, second);
      case "expire" -> {
        pool.setKeepAliveTime(1, TimeUnit.NANOSECONDS);
        pool.allowCoreThreadTimeOut(first != 0);
        comeToRest();
        pool.allowCoreThreadTimeOut(false);
        pool.setKeepAliveTime(1, TimeUnit.HOURS);
      }
      default -> { }
    }
    return "ok";
  }

  String setPolicy(String name) {
    policy = switch (name) {
      case "abort" -> new ThreadPoolExecutor.AbortPolicy();
      case "caller-runs" -> new ThreadPoolExecutor.CallerRunsPolicy();
      case "discard" -> new ThreadPoolExecutor.DiscardPolicy();
      case "discard-oldest" -> new ThreadPoolExecutor.DiscardOldestPolicy();
      default -> (task, full) -> handled++;
    };
    return "ok";
  }

  /** submit() is execute() of a FutureTask, which is made here so that it can have a priority. */
  void add(boolean withFuture, int priority) {
    var probe = new Probe();
    probe.priority = priority;
    if (withFuture) probe.task = probe.future = new FutureTask<>(probe, null);
    probes.add(probe);
    pool.execute(probe.task);
  }

  void resize(int core, int max) {
    new ThreadPoolExecutor(core, max, 0, TimeUnit.SECONDS, pool.getQueue()); // Throws for a bad pair.
    if (core > pool.getMaximumPoolSize()) {
      excused.add("resize-order");
      pool.setMaximumPoolSize(max);
    }
    pool.setCorePoolSize(core);
    pool.setMaximumPoolSize(max);
  }

  String release(int choice, boolean mustThrow) {
    List<Probe> running = probes.stream().filter(probe -> probe.phase == 'R').toList();
    if (running.isEmpty()) return "none";
    Probe chosen = running.get(choice % running.size());
    chosen.mustThrow = mustThrow;
    chosen.released = true;
    chosen.gate.release();
    return "ok";
  }

  String takeBack(boolean cancels, int age, boolean interrupts) {
    if (age >= probes.size()) return "none";
    Probe probe = probes.get(probes.size() - 1 - age);
    if (cancels != (probe.future != null)) return "none";
    boolean done = cancels ? probe.future.cancel(interrupts) : pool.remove(probe.task);
    if (pool.getQueue().contains(probe.task)) {
      excused.add("cancelled-task-holds-slot");
      pool.purge();
    }
    probe.dropped |= done;
    return "" + done;
  }

  void comeToRest() {
    long deadline = System.nanoTime() + TimeUnit.SECONDS.toNanos(60);
    // A thread seen at rest may be woken by one that has yet to be looked at, so look twice.
    while (!(isAtRest() && isAtRest())) {
      if (System.nanoTime() > deadline) throw new IllegalStateException("no rest: " + describe());
      Thread.yield();
    }
  }

  boolean isAtRest() {
    int threadCount = threads.size(), inTask = 0, idle = 0, running = 0;
    for (Thread thread : threads) {
      if (thread.getState() == Thread.State.TERMINATED) continue;
      if (thread.isInterrupted()) return false;
      String blocker = String.valueOf(LockSupport.getBlocker(thread));
      Thread.State state = thread.getState();
      boolean expires = pool.getKeepAliveTime(TimeUnit.NANOSECONDS) == 1;
      if (state != Thread.State.WAITING && (expires || state != Thread.State.TIMED_WAITING)) return false;
      if (blocker.contains("Semaphore")) inTask++;
      else if (blocker.contains("ConditionObject") || blocker.contains("SynchronousQueue")) idle++;
      else return false;
    }
    for (Probe probe : probes) {
      char phase = probe.phase;
      if (phase == 'R' && probe.released) return false;
      if (phase == '-' && !probe.dropped && !pool.getQueue().contains(probe.task)) return false;
      if (phase == 'R') running++;
    }
    return inTask == running && pool.getActiveCount() == running && pool.getPoolSize() == running + idle
        && (idle == 0 || pool.getQueue().isEmpty()) && threads.size() == threadCount;
  }

  String describe() {
    var line = new StringBuilder(String.format(
        "shutdown=%d terminated=%d size=%d largest=%d active=%d queued=%d tasks=%d completed=%d"
            + " rejected=%d threads=%d hooks=%s,%s,%s,%s,%s,%d |",
        pool.isShutdown() ? 1 : 0, pool.isTerminated() ? 1 : 0, pool.getPoolSize(),
        pool.getLargestPoolSize(), pool.getActiveCount(), pool.getQueue().size(), pool.getTaskCount(),
        pool.getCompletedTaskCount(), rejected, threads.size(), befores, afters, failedAfters,
        uncaught, terminations, handled));
    for (Probe probe : probes) {
      line.append(' ').append(probe.phase).append(probe.interrupted ? "!" : "");
      if (probe.future != null) line.append(outcomeOf(probe.future));
    }
    return line.toString();
  }

  static char outcomeOf(Future<?> future) {
    if (!future.isDone()) return '?';
    try {
      future.get();
      return 'v';
    } catch (CancellationException e) {
      return 'c';
    } catch (ExecutionException | InterruptedException e) {
      return 'x';
    }
  }
}
