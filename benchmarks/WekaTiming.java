import java.io.FileReader;
import weka.clusterers.Cobweb;
import weka.core.Instances;

/** Prints the least of three times, in seconds, that Weka's Cobweb takes to learn an ARFF file. */
public class WekaTiming {
    public static void main(String[] arguments) throws Exception {
        Instances rows = new Instances(new FileReader(arguments[0]));
        double least = Double.MAX_VALUE;
        for (int run = 0; run < 3; run++) {
            long start = System.nanoTime();
            new Cobweb().buildClusterer(rows);
            least = Math.min(least, (System.nanoTime() - start) / 1e9);
        }
        System.out.println(least);
    }
}
