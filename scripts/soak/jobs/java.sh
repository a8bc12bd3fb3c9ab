#!/usr/bin/env bash
# Compiles a program, which then sorts, compresses and fills direct buffers on several threads.
cat >Soak.java <<'JAVA'
import java.nio.ByteBuffer;
import java.util.stream.*;
import java.util.zip.*;

public class Soak {
    static long work(int round) {
        String text = IntStream.range(0, 10000).mapToObj(i -> "item-" + i * round).sorted()
                               .collect(Collectors.joining(","));
        ByteBuffer packed = ByteBuffer.allocateDirect(1 << 18);
        Deflater deflater = new Deflater();
        deflater.setInput(text.getBytes());
        deflater.finish();
        deflater.deflate(packed);
        deflater.end();
        CRC32 sum = new CRC32();
        sum.update(packed.flip());
        return sum.getValue();
    }

    public static void main(String[] arguments) {
        System.out.println(IntStream.range(0, 100).parallel().mapToLong(Soak::work).sum());
    }
}
JAVA
profiled javac -J-XX:-UsePerfData Soak.java
cksum Soak.class
profiled java -XX:-UsePerfData -Xmx256m Soak
