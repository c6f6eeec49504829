//go:build e2e

package e2e

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	autoscaling "github.com/plimsoll-io/plimsoll/pkg/apis/autoscaling/v1alpha1"
)

func (s space) awaitScaledObjectReady() {
	s.Helper()
	s.kubectl("wait --for=condition=Ready --timeout=90s scaledobject/k")
}

func kedaOn(t *testing.T, replicas int, role string, load any) space {
	s := parallel(t)
	s.apply("%s", workload{name: "a", replicas: replicas, pods: true})
	s.role(role)
	s.dial(load)
	return s
}

func TestKEDAGoesToZeroAndWakes(t *testing.T) {
	s := kedaOn(t, 2, "", 0)
	s.temporary("%s", s.scaledObject(onScaler("a"), ""))
	s.awaitCounts(0)
	s.dial(3)
	s.awaitCounts(3)
}

func TestKEDAsWebhookKnowsScalers(t *testing.T) {
	s := kedaOn(t, 1, "", 1)
	const onCPU = `{apiVersion: keda.sh/v1alpha1, kind: ScaledObject, metadata: {name: %s}, spec: {scaleTargetRef: {%s}, minReplicaCount: 1,
		triggers: [{type: cpu, metricType: Utilization, metadata: {value: "50"}}]}}`
	// The pods request no CPU. KEDA looks for that only in the kinds that it knows, and not in a dry run.
	s.eventually(func() error {
		_, err := s.applyAs("test", fmt.Sprintf(onCPU, "k", onStatefulSet))
		return mentions(fmt.Sprint(err), "vscaledobject.kb.io", "doesn't have the cpu request defined")
	})
	s.temporary(onCPU, "k", onScaler("a"))

	s.eventually(func() error {
		out, _ := s.try(s.json(onCPU, "second", onScaler("a")), "create", "--dry-run=server", "-f", "-")
		return mentions(out, "vscaledobject.kb.io", "already managed by")
	})
}

func TestKEDAIsHeldAtBothBounds(t *testing.T) {
	s := kedaOn(t, 3, "floor: 2, hardLimit: 4", 0)
	s.temporary("%s", s.scaledObject(onScaler("a"), "maxReplicaCount: 6"))
	event := s.awaitEvent("ScaledObject/k", "ScaleRefused", "Requested 0 replicas, granted 2")
	s.equal("system:serviceaccount:keda:keda-operator", event.Annotations["plimsoll.io/requester"])
	s.hasCounts(2)
	s.awaitScaledObjectReady()
	s.dial(9)
	s.awaitEvent("ScaledObject/k", "ScaleRefused", "Requested 6 replicas, granted 4")
	s.awaitEvent("HorizontalPodAutoscaler/keda-hpa-k", "ScaleRefused", "Requested 6 replicas, granted 4")
	s.hasCounts(4)
}

func TestKEDAPauseIsClamped(t *testing.T) {
	s := kedaOn(t, 3, "floor: 2, hardLimit: 5", 3)
	s.temporary("%s", s.scaledObject(onScaler("a"), "minReplicaCount: 2, maxReplicaCount: 5"))
	s.awaitScaledObjectReady()
	s.kubectl("annotate scaledobject k autoscaling.keda.sh/paused-replicas=4")
	s.awaitCounts(4)
	s.contains(s.kubectl("annotate --overwrite scaledobject k autoscaling.keda.sh/paused-replicas=0"), "RangeOutsideBounds", "paused-replicas")
	s.awaitEvent("ScaledObject/k", "ScaleRefused", "Requested 0 replicas, granted 2")
	s.hasCounts(2)
	s.kubectl("annotate scaledobject k autoscaling.keda.sh/paused-replicas-")
	s.awaitCounts(3)
}

func TestKEDAIdleCountIsClamped(t *testing.T) {
	s := kedaOn(t, 3, "floor: 1", 0)
	s.temporary("%s", s.scaledObject(onScaler("a"), "idleReplicaCount: 0, minReplicaCount: 2"))
	s.awaitEvent("ScaledObject/k", "ScaleRefused", "Requested 0 replicas, granted 1")
	s.awaitFindings("RangeOutsideBounds k", "Remove spec.idleReplicaCount")
	s.role("")
	s.awaitCounts(0)
	s.dial(1)
	s.awaitCounts(2)
}

func TestKEDAFallbackIsClamped(t *testing.T) {
	s := kedaOn(t, 2, "hardLimit: 4", 2)
	s.temporary("%s", s.scaledObject(onScaler("a"), "minReplicaCount: 1, maxReplicaCount: 9, fallback: {failureThreshold: 1, replicas: 7}"))
	s.awaitScaledObjectReady()
	s.dial("broken")
	s.awaitEvent("ScaledObject/k", "ScaleRefused", "Requested 7 replicas, granted 4")
	s.hasCounts(4)
}

func TestKEDARestoresTheOriginalCountClamped(t *testing.T) {
	s := kedaOn(t, 1, "", 5)
	s.temporary("%s", strings.Replace(s.scaledObject(onScaler("a"), ""), "advanced: {", "advanced: {restoreToOriginalReplicaCount: true, ", 1))
	s.awaitCounts(5)
	s.role("floor: 3")
	// With its HPA still there, KEDA's own restoring could be undone.
	s.kubectl("annotate scaledobject k autoscaling.keda.sh/paused=true")
	s.kubectl("wait --for=delete hpa/keda-hpa-k")
	s.kubectl("delete scaledobject k")
	s.awaitEvent("Scaler/a", "ScaleRefused", "Requested 1 replica, granted 3")
	s.hasCounts(3)
}

func TestKEDAReadsTheEnvironmentThroughAScaler(t *testing.T) {
	s := parallel(t)
	// It stands in for both of NSQ's servers, and has 30 messages waiting.
	queue := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		host, port, _ := net.SplitHostPort(r.Host)
		fmt.Fprintf(w, `{"producers": [{"broadcast_address": %q, "http_port": %s}], "topics": [{"topic_name": "t", "depth": 30}]}`, host, port)
	}))
	defer queue.Close()
	s.apply("%s", workload{name: "a", replicas: 1, pods: true, env: fmt.Sprintf("{name: QUEUE, value: %q}, {name: TOKEN, value: hunter2}", queue.Listener.Addr())})
	s.role("")
	// The trigger can learn where the queue is only from the pod template.
	s.temporary(`{apiVersion: keda.sh/v1alpha1, kind: ScaledObject, metadata: {name: k}, spec: {scaleTargetRef: {%s}, minReplicaCount: 1, pollingInterval: 1,
		triggers: [{type: nsq, metadata: {nsqLookupdHTTPAddressesFromEnv: QUEUE, topic: t, channel: c, depthThreshold: "10"}}]}}`, onScaler("a"))
	s.awaitCounts(3)

	s.kubectl("create role peek --verb=get,list --resource=scalers.autoscaling.plimsoll.io")
	s.kubectl("create rolebinding peek --role=peek --user=peeker")
	s.eventually(func() error {
		out, _ := s.try("", "get", "scaler", "a", "-o", "yaml", "--as=peeker")
		return mentions(out, "targetRefs")
	})
	if out := s.kubectl("get scaler a -o yaml --as=peeker") + s.kubectl("get scalers -o yaml"); strings.Contains(out, "hunter2") {
		t.Errorf("the template shows in a list, or to a caller who may not get the workload:\n%s", out)
	}
	editor, err := client.New(asEditor, client.Options{})
	s.check(err)
	var scaler autoscaling.Scaler
	s.check(editor.Get(t.Context(), client.ObjectKey{Namespace: s.ns, Name: "a"}, &scaler))
	s.contains(fmt.Sprint(scaler.Spec.Template), "main", "hunter2")
}
