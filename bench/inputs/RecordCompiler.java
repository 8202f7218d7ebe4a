import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import javax.tools.ToolProvider;
import jdk.jfr.Recording;

/** Records the JDK's compiler, whose stacks are deep and varied, until the recording is large: SOURCE BYTES OUT. */
public class RecordCompiler {
    public static void main(String[] arguments) throws Exception {
        Path classes = Files.createTempDirectory("classes");
        try (Recording recording = new Recording()) {
            recording.enable("jdk.ExecutionSample").withPeriod(Duration.ofMillis(10));
            recording.enable("jdk.ObjectAllocationInNewTLAB").withStackTrace();
            recording.enable("jdk.ObjectAllocationOutsideTLAB").withStackTrace();
            recording.enable("jdk.GarbageCollection");
            recording.enable("jdk.GCPhasePause");
            recording.start();
            while (recording.getSize() < Long.parseLong(arguments[1])) {
                ToolProvider.getSystemJavaCompiler().run(null, null, null, "-d", classes.toString(), arguments[0]);
            }
            recording.dump(Path.of(arguments[2]));
        }
        Files.delete(classes.resolve("RecordCompiler.class"));
        Files.delete(classes);
    }
}
