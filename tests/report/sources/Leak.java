import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

// leakUpload keeps 100 MB of direct buffers.
public class Leak {
    static final List<ByteBuffer> kept = new ArrayList<>();

    static void leakUpload() {
        kept.add(ByteBuffer.allocateDirect(20000));
    }

    public static void main(String[] arguments) throws InterruptedException {
        for (int i = 0; i < 500; i++) {
            for (int j = 0; j < 10; j++) leakUpload();
            Thread.sleep(5);
        }
    }
}
