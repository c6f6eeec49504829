//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	autoscaling "github.com/plimsoll-io/plimsoll/pkg/apis/autoscaling/v1alpha1"
	"github.com/plimsoll-io/plimsoll/test/scaleclient"
)

func TestHPAIsHeldAtBothBounds(t *testing.T) {
	s := parallel(t)
	s.apply("%s", workload{name: "a", replicas: 4, pods: true})
	s.role("floor: 3, hardLimit: 6, explanation: Because.")
	s.dial(1)
	s.temporary("%s", hpa(onScaler("a"), 1, 8))

	const sentence = "Requested 1 replica, granted 3: role r has a floor of 3. Because."
	event := s.awaitEvent("Scaler/a", "ScaleRefused", sentence)
	s.awaitEvent("HorizontalPodAutoscaler/h", "ScaleRefused", sentence)
	s.contains(s.kubectl("describe hpa h"), "SuccessfulRescale", "ScaleRefused")
	s.hasCounts(3)
	span := s.awaitSpan(event, "plimsoll.scale")
	for key, want := range map[string]string{
		"plimsoll.requester": hpaUser, "plimsoll.requested": "1", "plimsoll.granted": "3", "plimsoll.floor": "3", "plimsoll.limit": "6",
		"plimsoll.reason": "Floor", "plimsoll.message": sentence, "k8s.namespace.name": s.ns, "service.name": "plimsoll",
	} {
		s.equal(want, span.Attributes[key])
	}
	s.equal(36, len(span.Attributes["audit-id"]))
	s.equal(span.ID, s.awaitSpan(event, "plimsoll.write").Parent)

	var logs []byte
	for _, r := range env.Replicas {
		log, err := os.ReadFile(r.Log)
		s.check(err)
		logs = append(logs, log...)
	}
	if !strings.Contains(string(logs), fmt.Sprintf(`object="%s/a" requester=%q requested=1 granted=3 reason="Floor"`, s.ns, hpaUser)) {
		t.Error("no replica logged the refusal")
	}

	s.dial(20)
	s.awaitEvent("Scaler/a", "ScaleRefused", "Requested 8 replicas, granted 6", "hard limit of 6")
	s.hasCounts(6)
	s.dial(4)
	s.awaitCounts(4)
	s.awaitScaler("a", func(status autoscaling.ScalerStatus) error {
		return mentions(condition(status.Conditions, "ScalingLimited"), "False/")
	})
}

func (s space) needsScaleToZero() {
	if !s.since(37) {
		s.Skip("before Kubernetes 1.37 an HPA does not scale to zero")
	}
}

func TestScaleToZeroHPA(t *testing.T) {
	s := parallel(t)
	s.needsScaleToZero()
	s.apply("%s", workload{name: "a", replicas: 2, pods: true})
	s.role("floor: 1")
	s.dial(0)
	s.temporary("%s", hpa(onScaler("a"), 0, 5))
	s.awaitEvent("Scaler/a", "ScaleRefused", "Requested 0 replicas, granted 1")
	s.hasCounts(1)

	s.role("")
	s.awaitCounts(0)
	// A wake-up that cannot be granted must not switch the HPA off.
	s.role("hardLimit: 0")
	s.dial(3)
	s.awaitEvent("Scaler/a", "ScaleRefused", "granted 0")
	s.role("")
	s.awaitCounts(3)
}

// It runs alone, to have the metric to itself.
func TestRepeatsAreCountedAndNotWritten(t *testing.T) {
	s := alone(t)
	s.groups(1)
	s.role("floor: 1")
	s.awaitScaler("a", func(status autoscaling.ScalerStatus) error { return differ(int32(1), status.Replicas) })
	clamped := map[string]string{"outcome": "clamped", "reason": "Floor"}
	before, calls := s.metric("plimsoll_scale_requests_total", clamped), s.calls()
	for _, r := range env.Replicas {
		config, err := r.Direct(t.Context(), asHPA)
		s.check(err)
		for done := 0; done < 50; {
			if answer := scaleclient.New(config).Scaler(s.ns, "a").Update(t.Context(), 0); answer.Code != http.StatusConflict {
				s.contains(answer.Warning, "granted 1")
				done++
			}
		}
	}
	s.equal(100.0, s.metric("plimsoll_scale_requests_total", clamped)-before)
	s.eventually(func() error {
		if events := s.events("Scaler/a", "ScaleRefused"); len(events) != 1 || events[0].Series == nil {
			return fmt.Errorf("the two replicas have not made one series: %+v", events)
		}
		return nil
	})
	s.hasCounts(1)
	s.equal(0, calls("write", "/statefulsets/"))
	if reads, writes := calls("read"), calls("write"); reads > 30 || writes > 10 {
		t.Errorf("100 repeats cost %d reads and %d writes", reads, writes)
	}

	s.awaitScaler("a", func(status autoscaling.ScalerStatus) error {
		return mentions(condition(status.Conditions, "ScalingLimited"), "True/Floor")
	})
	s.role("floor: 1, hardLimit: 5")
	s.awaitScaler("a", func(status autoscaling.ScalerStatus) error {
		return mentions(condition(status.Conditions, "ScalingLimited"), "False/")
	})
}
