package ledger

// A change that has passed as a whole is carried out write by write, in its writer's order, and so through counts
// that the role would refuse. A Pass lets exactly those writes through.

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

// How long a Pass lasts at most. An operator may drain each member before it goes on.
const (
	UpgradeLasts   = 15 * time.Minute
	UninstallLasts = 10 * time.Minute
	EditLasts      = 24 * time.Hour
)

// maxPassSteps bounds a ledger's size. Past it, the oldest passes go.
const maxPassSteps = 1000

// Pass is a whole change: that of a Helm release, or an edit of an operator's resource.
//
// +kubebuilder:object:generate=true
type Pass struct {
	// release is the Helm release, as NAMESPACE/NAME. record is the Secret that it was judged by, which an uninstall has none of.
	// user is the one who may carry it out.
	// +optional
	Release string `json:"release,omitempty"`
	// +optional
	Record string `json:"record,omitempty"`
	// +optional
	User string `json:"user,omitempty"`
	// resource is the operator's resource. Anybody may carry its edit out.
	// +optional
	Resource Holder `json:"resource,omitzero"`
	// +listType=atomic
	Steps []Step      `json:"steps"`
	Until metav1.Time `json:"until"`
}

// Step is what a whole change does to one group.
//
// +kubebuilder:object:generate=true
type Step struct {
	Group string `json:"group"`
	From  int32  `json:"from"`
	To    int32  `json:"to"`
	// removes is the UID of the object, if the group is deleted or leaves the role.
	// +optional
	Removes types.UID `json:"removes,omitempty"`
	// confirmed is set if the step took a confirmation.
	// +optional
	Confirmed bool `json:"confirmed,omitempty"`
	// counts and key say where the operator's resource declares the count. The step holds only while that says so.
	// +optional
	Counts *Counts `json:"counts,omitempty"`
	// +optional
	Key string `json:"key,omitempty"`
}

// Counts is the part of a role's counts that finds them.
type Counts struct {
	Path string `json:"path"`
	// +optional
	Key     string `json:"key,omitempty"`
	Default int32  `json:"default"`
}

// IsDeclared reports whether an operator's resource, which may be nil, asks for the step.
func (s Step) IsDeclared(resource *workloads.Workload) bool {
	counts, err := workloads.ParseCounts(&plimsoll.Counts{Path: s.Counts.Path, Key: s.Counts.Key, Default: &s.Counts.Default})
	if err != nil || resource == nil {
		return false
	}
	declared := (&workloads.Group{Entry: &workloads.Entry{Counts: counts, Key: s.Key}}).In(resource)
	return declared == nil && s.Removes != "" || declared != nil && s.Removes == "" && declared.Replicas == s.To
}

// isDone reports whether nothing is left of a step.
func (b *Book) isDone(s Step) bool {
	g := b.groups.Group(s.Group)
	if s.Removes != "" {
		return g == nil || g.Holder.UID != s.Removes
	}
	return g != nil && g.Replicas == s.To
}

// OpenPasses lists those that have not run out, each with the steps that are left.
func (b *Book) OpenPasses() (open []Pass) {
	for _, p := range b.stored.Passes {
		if p.Steps = slices.DeleteFunc(slices.Clone(p.Steps), b.isDone); len(p.Steps) > 0 && b.now.Before(p.Until.Time) {
			open = append(open, p)
		}
	}
	return open
}

// promised lists the steps that Helm is about to take. Other writers must leave room for them. An operator's
// edit needs none, since its other counts come by way of the same resource.
func (b *Book) promised() (steps []Step) {
	for _, p := range b.OpenPasses() {
		for _, s := range p.Steps {
			if g := b.groups.Group(s.Group); p.Release != "" && s.Removes == "" && (g == nil && s.From == 0 || g != nil && g.Replicas == s.From) {
				steps = append(steps, s)
			}
		}
	}
	return steps
}

// WithPass returns the ledger to store before a change may begin, given a live view.
func (b *Book) WithPass(f Facts, pass Pass) *Ledger {
	next := b.Observe(f)
	for i, earlier := range next.Passes {
		if earlier.Release == pass.Release && earlier.Resource == pass.Resource {
			// A release takes the place of its earlier one. What an edit leaves alone, the operator has still to carry out.
			next.Passes[i].Steps = slices.DeleteFunc(earlier.Steps, func(s Step) bool {
				return pass.Release != "" || slices.ContainsFunc(pass.Steps, func(other Step) bool { return other.Group == s.Group })
			})
		}
	}
	pass.Steps = pass.Steps[:min(len(pass.Steps), maxPassSteps)]
	next.Passes = append(slices.DeleteFunc(next.Passes, func(p Pass) bool { return len(p.Steps) == 0 }), pass)
	for i, steps := len(next.Passes)-1, 0; i >= 0; i-- {
		if steps += len(next.Passes[i].Steps); steps > maxPassSteps {
			next.Passes = next.Passes[i+1:]
			break
		}
	}
	b.keepOpen(next, pass.Release != "")
	return next
}

// EndPasses takes out those that fit.
func (l *Ledger) EndPasses(fits func(Pass) bool) {
	if l.Passes = slices.DeleteFunc(l.Passes, fits); len(l.Passes) == 0 {
		l.Passes = nil
	}
}
