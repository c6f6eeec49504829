package report

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/plimsoll-io/plimsoll/internal/model/records"
	"github.com/plimsoll-io/plimsoll/pkg/constraints"
)

// Outcome is what became of a request. It is a label of plimsoll_scale_requests_total.
type Outcome string

// The outcomes.
const (
	Granted Outcome = "granted"
	Clamped Outcome = "clamped"
	Denied  Outcome = "denied"
	// Stepping requests were clamped by a step rule on their way, which is no cause for alarm.
	Stepping Outcome = "stepping"
	// Audited requests were let through, and would have been refused but for Audit or Warn.
	Audited Outcome = "audited"
	DryRun  Outcome = "dry_run"
	// Rejected requests were at fault themselves, or their write was denied.
	Rejected Outcome = "rejected"
	Failed   Outcome = "failed"
)

// Every series is there from the start, so that rate() sees the first refusal.
func init() {
	for _, outcome := range []Outcome{Granted, DryRun, Rejected, Failed} {
		Requests.WithLabelValues(string(outcome), "")
	}
	for _, outcome := range []Outcome{Clamped, Stepping, Denied, Audited} {
		for _, reason := range constraints.Reasons() {
			Requests.WithLabelValues(string(outcome), string(reason))
		}
	}
}

// Answer is how a request was answered.
type Answer struct {
	// Decision is, for an Audited request, the one that was not enforced.
	constraints.Decision
	Outcome   Outcome
	Requester string
	// Autoscaler is set if the requester is one, and Current is the count that it found.
	Autoscaler bool
	Current    int32
	// Scaler is the Scaler that was asked. It is nil for a direct write.
	Scaler *records.ScalerRecord
	// Role is the role that keeps a refusal in its status, and Group what the request was for.
	Role  types.NamespacedName
	Group string
	// Release names the Helm release whose record was judged, if one was.
	Release string
	// Subjects are the objects that get a refusal's Event. The first is what was written to.
	Subjects []corev1.ObjectReference
}

// NothingChanged begins the denial of a direct write, in its error and in its Event.
const NothingChanged = "Nothing was changed. "

// Message is the sentence for the Warning, the Event, the status, the span and the log.
func (a Answer) Message() string {
	var message string
	switch {
	case a.Outcome == Audited:
		message = a.AuditMessage()
	case a.Outcome == Denied && a.Scaler == nil:
		message = NothingChanged + a.DenialMessage()
	default:
		message = a.Decision.Message()
	}
	if a.Release != "" {
		return "Helm release " + a.Release + ": " + message
	}
	return message
}

// IsRefusal reports whether there is something to tell the requester.
func (a Answer) IsRefusal() bool {
	return a.Outcome == Clamped || a.Outcome == Stepping || a.Outcome == Denied || a.Outcome == Audited
}
