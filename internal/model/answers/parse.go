package answers

import (
	"bytes"
	"errors"
	"strings"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"k8s.io/apimachinery/pkg/util/json"

	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

// Weight is at least the bytes that a body will take once it is parsed. It is known beforehand, since 4 MiB of
// empty JSON objects take 100 MiB.
func Weight(body []byte, format plimsoll.ProbeFormat) int64 {
	n := func(mark string) int64 { return int64(bytes.Count(body, []byte(mark))) }
	if format == plimsoll.ProbePrometheus {
		return int64(len(body)) + 128*n("\n")
	}
	return int64(len(body)) + 352*n("{") + 48*n("[") + 48*n(",") + 80*n(":")
}

// Parse reads an answer. Its error is what the pod did, such as "did not answer with JSON".
func Parse(body []byte, format plimsoll.ProbeFormat) (value any, err error) {
	if format == plimsoll.ProbePrometheus {
		return parseMetrics(string(body))
	} else if json.Unmarshal(body, &value) != nil {
		return nil, errors.New("did not answer with JSON")
	}
	return value, nil
}

// Metrics is Prometheus' text, as the lines of each series by its name. An expression reads a few series of
// hundreds, and parsing them all would take ten times as long as the rest of a step.
type Metrics map[string][]string

var errNoMetrics = errors.New("did not answer with Prometheus' text format")

func parseMetrics(text string) (Metrics, error) {
	metrics, last := Metrics{}, ""
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		end := strings.IndexAny(line, "{ \t")
		if end < 0 || !model.LegacyValidation.IsValidMetricName(line[:end]) {
			return nil, errNoMetrics
		}
		metrics[line[:end]], last = append(metrics[line[:end]], line), line
	}
	// One line tells metrics from prose.
	if samples, _ := Samples([]string{last}); len(samples) == 0 {
		return nil, errNoMetrics
	}
	return metrics, nil
}

// Samples parses some lines, each into its labels and its value. Without the comments that give their type, a
// histogram's lines are series like any other.
func Samples(lines []string) (samples []any, err error) {
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(strings.Join(lines, "\n") + "\n"))
	if err != nil {
		return nil, errNoMetrics
	}
	for _, family := range families {
		for _, metric := range family.GetMetric() {
			labels := map[string]string{}
			for _, label := range metric.GetLabel() {
				labels[label.GetName()] = label.GetValue()
			}
			samples = append(samples, map[string]any{"labels": labels, "value": metric.GetUntyped().GetValue()})
		}
	}
	return samples, nil
}
