package ledger

// Helm writes a Deployment before the autoscaler that comes with it, and deletes one that goes last. So while a
// release is being applied, its writer sees each group's autoscaler as the release will leave it.

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
)

// Driven says which autoscaler a pending Helm release gives a group.
//
// +kubebuilder:object:generate=true
type Driven struct {
	Group string `json:"group"`
	// driver is absent if the release removes the group's autoscaler.
	// +optional
	Driver *workloads.Driver `json:"driver,omitempty"`
	// record and user are as in a pass.
	Record string      `json:"record"`
	User   string      `json:"user"`
	Until  metav1.Time `json:"until"`
}

// Driven returns what a user's pending release makes of a group's autoscaler, or nil if it leaves that alone.
func (b *Book) Driven(group, user string) *Driven {
	return find(b.stored.Driven, func(d *Driven) bool { return d.Group == group && d.User == user && b.now.Before(d.Until.Time) })
}

// NoteDriven replaces what is known of a group.
func (l *Ledger) NoteDriven(d Driven) {
	l.EndDriven(func(other Driven) bool { return other.Group == d.Group })
	l.Driven = append(l.Driven[max(len(l.Driven)-maxPassSteps+1, 0):], d)
}

// EndDriven takes out those that fit.
func (l *Ledger) EndDriven(fits func(Driven) bool) {
	if l.Driven = slices.DeleteFunc(l.Driven, fits); len(l.Driven) == 0 {
		l.Driven = nil
	}
}
