/** A JVM's own signal handling, threads with small stacks, and a child process. */
public class Threads {
    static int depth(int calls) {
        return depth(calls + 1) + 1;
    }

    public static void main(String[] arguments) throws Exception {
        Runnable overflow = () -> {
            try {
                depth(0);
            } catch (StackOverflowError error) {
                System.out.println("overflow caught");
            }
        };
        Thread thread = new Thread(null, overflow, "small", 1);
        thread.start();
        thread.join();
        System.out.println("child " + new ProcessBuilder("sh", "-c", "exit 5").start().waitFor());
    }
}
