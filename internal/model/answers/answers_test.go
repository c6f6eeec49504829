package answers

import (
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/yaml"

	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

func TestWhereAProbeMayGo(t *testing.T) {
	const (
		running = "status: {phase: Running, podIP: 192.0.2.1}"
		main    = "containers: [{name: main, ports: [{name: http, containerPort: 80}, {name: dns, containerPort: 53, protocol: UDP}]}]"
	)
	for _, c := range []struct{ port, pod, want string }{
		{"80", "spec: {" + main + "}, " + running, "GET http://192.0.2.1:80/"},
		{"http", "spec: {" + main + "}, status: {phase: Running, podIP: '2001:db8::1'}", "GET http://[2001:db8::1]:80/"},
		{"81", "spec: {" + main + "}, " + running, "it declares no TCP port 81"},
		{"dns", "spec: {" + main + "}, " + running, "it declares no TCP port dns"},
		{"80", "spec: {hostNetwork: true, " + main + "}, " + running, "it is on the host's network"},
		{"80", "spec: {initContainers: [{ports: [{containerPort: 80}]}]}, " + running, "it declares no TCP port 80"},
		{"80", "spec: {initContainers: [{restartPolicy: Always, ports: [{containerPort: 80}]}]}, " + running, "GET http://192.0.2.1:80/"},
		{"80", "spec: {" + main + "}, status: {phase: Running}", "it has no address"},
		{"80", "spec: {" + main + "}, status: {phase: Running, podIP: '::ffff:127.0.0.1'}", "its address is a loopback, link-local or other special one"},
		{"80", "spec: {" + main + "}, status: {phase: Pending, podIP: 192.0.2.1}", "it does not run"},
		{"80", "spec: {" + main + "}, status: {phase: Running, podIP: 192.0.2.1, containerStatuses: [{name: main, state: {waiting: {}}}]}", "it does not run"},
	} {
		var pod corev1.Pod
		if err := yaml.UnmarshalStrict([]byte("{"+c.pod+"}"), &pod); err != nil {
			t.Fatal(err)
		}
		q, runs := For(&plimsoll.Probe{Port: intstr.Parse(c.port)}, &pod)
		got := q.Forbidden(false)
		if !runs {
			got = "it does not run"
		} else if got == "" {
			got = q.String()
		}
		if got != c.want {
			t.Errorf("port %s of %s: got %q, want %q", c.port, c.pod, got, c.want)
		}
	}
}

func TestAHistogramIsItsSeries(t *testing.T) {
	value, err := Parse([]byte("# TYPE d histogram\r\nd_bucket{le=\"1\"} 2\r\nd_bucket{le=\"+Inf\"} 3\r\n\r\nd_sum 4.5 1700000000000\r\nd_count 3"), plimsoll.ProbePrometheus)
	if err != nil {
		t.Fatal(err)
	}
	sample := func(value float64, labels map[string]string) any {
		return map[string]any{"labels": labels, "value": value}
	}
	got := map[string][]any{}
	for name, lines := range value.(Metrics) {
		if got[name], err = Samples(lines); err != nil {
			t.Error(err)
		}
	}
	if diff := cmp.Diff(map[string][]any{
		"d_bucket": {sample(2, map[string]string{"le": "1"}), sample(3, map[string]string{"le": "+Inf"})},
		"d_sum":    {sample(4.5, map[string]string{})}, "d_count": {sample(3, map[string]string{})},
	}, got); diff != "" {
		t.Error(diff)
	}
}

func TestWhatIsNotMetricsIsNoAnswer(t *testing.T) {
	for _, body := range []string{"", "OK", "page not found\n", "<html>\n<body> up 1", `{"up": 1}`, "# HELP up\n", "404 page not found"} {
		if value, err := Parse([]byte(body), plimsoll.ProbePrometheus); err == nil {
			t.Errorf("%q gives %v", body, value)
		}
	}
}

func TestWeightIsNoLessThanWhatIsHeld(t *testing.T) {
	for _, item := range []string{`{}`, `{"a":1000}`, `[]`, `[[1000]]`, `1000`, `1.5`, `"a"`, `{"a":"b","c":"d","e":1,"f":2,"g":3,"h":4,"i":5,"j":6,"k":7}`} {
		body := []byte("[" + strings.Repeat(item+",", 50_000) + "0]")
		var before, after runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&before)
		value, err := Parse(body, plimsoll.ProbeJSON)
		runtime.GC()
		runtime.ReadMemStats(&after)
		if held, weight := int64(after.HeapAlloc)-int64(before.HeapAlloc), Weight(body, plimsoll.ProbeJSON); err != nil || held > weight {
			t.Errorf("%s: %d bytes are held, and the weight is %d: %v", item, held, weight, err)
		}
		runtime.KeepAlive(value)
	}
}
