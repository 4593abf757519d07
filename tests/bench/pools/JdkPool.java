import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.*;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.concurrent.locks.LockSupport;

/** The workloads of workloads.h on the JDK's pool, with a `linked` or an `array` queue. */
public class JdkPool {
  interface Round {
    void run() throws Exception;
  }

  static final class Worker extends Thread {
    final AtomicLongArray count = new AtomicLongArray(32); // Only the middle one, for padding.

    Worker(Runnable body) {
      super(body);
      workers.add(this);
    }
  }

  static final List<Worker> workers = new CopyOnWriteArrayList<>();
  static boolean linked;

  public static void main(String[] arguments) throws Exception {
    linked = arguments[0].equals("linked");
    all(); // For the compiler to warm up.
    System.out.print(all());
  }

  static String all() throws Exception {
    String lines = "";
    for (int[] column : new int[][] {{1, 1}, {1, 2}, {2, 2}, {4, 8}, {1, 64}}) {
      lines += "empty " + column[0] + ", " + column[1] + "\t"
          + throughput(column[0], column[1], 4_000_000, JdkPool::addOne) + "\n";
    }
    return lines + "1 us\t" + throughput(1, 2, 400_000, () -> spinFor(1_000))
        + "\n20 us\t" + throughput(1, 2, 30_000, () -> spinFor(20_000))
        + "\nbursts\t" + bursts() + "\nfutures, 1000\t" + futures(1000)
        + "\nfutures, 1\t" + futures(1) + "\n" + wakeUps();
  }

  static ThreadPoolExecutor pool(int size, int capacity) {
    workers.clear();
    return new ThreadPoolExecutor(size, size, 1, TimeUnit.MINUTES,
        linked ? new LinkedBlockingQueue<>() : new ArrayBlockingQueue<>(capacity), Worker::new);
  }

  static void addOne() {
    AtomicLongArray count = ((Worker) Thread.currentThread()).count;
    count.setOpaque(16, count.getPlain(16) + 1);
  }

  static void spinFor(long nanoseconds) {
    for (long until = System.nanoTime() + nanoseconds; System.nanoTime() < until; ) { }
    addOne();
  }

  static long total() {
    return workers.stream().mapToLong(worker -> worker.count.get(16)).sum();
  }

  static double secondsSince(long start) {
    return (System.nanoTime() - start) / 1e9;
  }

  static double throughput(int producers, int size, int mostTasks, Runnable task) throws Exception {
    ThreadPoolExecutor pool = pool(size, mostTasks);
    double rate = 0;
    for (int tasks : new int[] {mostTasks / 10, mostTasks}) {
      long before = total(), start = System.nanoTime();
      var expected = new AtomicLong(before);
      var threads = new Thread[producers];
      Arrays.setAll(threads, index -> new Thread(() -> {
        for (int sent = 0; sent < tasks / producers && secondsSince(start) < 0.5; sent += 1000) {
          for (int count = 0; count < 1000; count++) pool.execute(task);
          expected.addAndGet(1000);
        }
      }));
      for (Thread thread : threads) thread.start();
      for (Thread thread : threads) thread.join();
      while (total() < expected.get()) LockSupport.parkNanos(100_000);
      rate = (expected.get() - before) / secondsSince(start) / 1e6;
      if (total() != expected.get()) throw new AssertionError();
    }
    pool.shutdown();
    return rate;
  }

  static double repeatedly(ThreadPoolExecutor pool, int size, Round round) throws Exception {
    round.run();
    long rounds = 0, start = System.nanoTime();
    for (; secondsSince(start) < 0.2; rounds++) round.run();
    double rate = rounds * size / secondsSince(start) / 1e6;
    pool.shutdown();
    return rate;
  }

  static double bursts() throws Exception {
    ThreadPoolExecutor pool = pool(2, 1000);
    return repeatedly(pool, 100, () -> {
      var left = new AtomicInteger(100);
      var done = new CountDownLatch(1);
      for (int count = 0; count < 100; count++) {
        pool.execute(() -> {
          if (left.decrementAndGet() == 0) done.countDown();
        });
      }
      done.await();
    });
  }

  static double futures(int atOnce) throws Exception {
    ThreadPoolExecutor pool = pool(2, 1000);
    var results = new ArrayList<Future<Integer>>();
    return repeatedly(pool, atOnce, () -> {
      for (int number = 0; number < atOnce; number++) {
        int own = number;
        results.add(pool.submit(() -> own));
      }
      for (int number = 0; number < atOnce; number++) {
        if (results.get(number).get() != number) throw new AssertionError();
      }
      results.clear();
    });
  }

  static String wakeUps() {
    ThreadPoolExecutor pool = pool(2, 1000);
    var delays = new long[3000];
    for (int sample = 0; sample < delays.length; sample++) {
      var delay = new AtomicLong();
      long sent = System.nanoTime();
      pool.execute(() -> delay.set(System.nanoTime() - sent));
      while ((delays[sample] = delay.get()) == 0) LockSupport.parkNanos(100_000);
      LockSupport.parkNanos(1_000_000);
    }
    pool.shutdown();
    Arrays.sort(delays);
    return "wake-up p50\t" + delays[1500] / 1e3 + "\nwake-up p99\t" + delays[2970] / 1e3 + "\n";
  }
}
