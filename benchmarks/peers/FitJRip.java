import weka.classifiers.rules.JRip;
import weka.core.Instances;
import weka.core.converters.ConverterUtils.DataSource;

/** For each pair of ARFF files, fits JRip to the first: seconds, accuracy on the second, rules. */
public class FitJRip {
    public static void main(String[] paths) throws Exception {
        for (int place = 0; place < paths.length; place += 2) {
            Instances rows = read(paths[place]), fresh = read(paths[place + 1]);
            JRip model = new JRip();
            long start = System.nanoTime();
            model.buildClassifier(rows);
            double seconds = (System.nanoTime() - start) / 1e9, right = 0;
            for (int row = 0; row < fresh.numInstances(); row++) {
                if (model.classifyInstance(fresh.instance(row)) == fresh.instance(row).classValue()) {
                    right++;
                }
            }
            int rules = model.getRuleset().size() - 1;
            System.out.println(seconds + " " + right / fresh.numInstances() + " " + rules);
        }
    }

    static Instances read(String path) throws Exception {
        Instances rows = DataSource.read(path);
        rows.setClassIndex(rows.numAttributes() - 1);
        return rows;
    }
}
