package inventory

import (
	"slices"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/selection"

	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

// Selection is the name and selector of a role's workloads, parsed. It leaves out match.
type Selection struct {
	Kind     schema.GroupKind
	Name     string
	Selector labels.Selector
	// Err says why nothing is selected.
	Err error

	// terms are what every selected workload has.
	terms []term
}

var notIgnored, _ = labels.NewRequirement(plimsoll.IgnoreLabel, selection.DoesNotExist, nil)

// Select parses a role's choice of workloads.
func Select(spec plimsoll.Workloads) Selection {
	s := Selection{Kind: workloads.KindOf(spec), Name: spec.Name, Selector: labels.Everything()}
	if spec.Selector != nil {
		s.Selector, s.Err = workloads.ParseSelector(spec.Selector)
	}
	if spec.Selector != nil && s.Err == nil {
		for key, value := range spec.Selector.MatchLabels {
			s.terms = append(s.terms, term{key, value})
		}
	}
	if s.Err != nil || s.Name == "" && s.Selector.Empty() {
		s.Selector = labels.Nothing()
	} else if spec.Ignorable {
		s.Selector = s.Selector.Add(*notIgnored)
	}
	if s.Name != "" {
		s.terms = []term{{nameKey, s.Name}}
	}
	return s
}

// Matches reports whether a workload is selected. One that is being deleted is not: it is
// about to stop counting, and must not keep its replacement from being created.
func (s Selection) Matches(w *workloads.Workload) bool {
	return w.Kind.GroupKind() == s.Kind && w.DeletionTimestamp == nil &&
		(s.Name == "" || s.Name == w.Name) && s.Selector.Matches(labels.Set(w.Labels))
}

// term is a label, or one of the properties below in the shape of one. The zero term is one
// that everything has.
type term struct{ key, value string }

// These are not valid label keys.
const (
	nameKey    = "#name"
	ownerKey   = "#owner"
	releaseKey = "#release"
	// The terms of a role: that it has counts, the kind that runs them, and a related object's kind and name.
	relatedKey = "#related"
	countsKey  = "#counts"
	runByKey   = "#runBy"
)

func termsOf(w *workloads.Workload) []term {
	terms := append(make([]term, 0, len(w.Labels)+3), term{}, term{nameKey, w.Name})
	if owner := w.Owner(); owner != nil {
		terms = append(terms, term{ownerKey, owner.Name})
	}
	if w.Release != "" {
		terms = append(terms, term{releaseKey, w.Release})
	}
	for key, value := range w.Labels {
		terms = append(terms, term{key, value})
	}
	return terms
}

// lookupTerms are what a role is found by, besides the workloads that it selects.
func lookupTerms(role *plimsoll.ScalingRole) (terms []term) {
	spec := role.Spec.Workloads
	if spec.Owner != nil {
		terms = append(terms, term{ownerKey, spec.Owner.Kind})
	}
	if spec.Counts != nil {
		terms = append(terms, term{key: countsKey}, term{runByKey, spec.Counts.RunBy})
	}
	for _, related := range role.Spec.Related {
		terms = append(terms, term{relatedKey, related.Kind + "/" + related.Name})
	}
	return terms
}

// index files items under terms. Most terms have one item, so a slice is the cheapest set.
// client-go's Indexer keeps a map for each term, and computes all terms again at each update of a
// workload's status. BenchmarkIndex compares the two.
type index[T comparable] map[term][]T

func (x index[T]) add(t term, item T) { x[t] = append(x[t], item) }

func (x index[T]) remove(t term, item T) {
	if i := slices.Index(x[t], item); i >= 0 {
		x[t] = slices.Delete(x[t], i, i+1)
	}
	if len(x[t]) == 0 {
		delete(x, t)
	}
}

// rarest returns the term with the fewest items, or the zero term if there is no choice.
func (x index[T]) rarest(terms []term) term {
	if len(terms) == 0 {
		return term{}
	}
	return slices.MinFunc(terms, func(a, b term) int { return len(x[a]) - len(x[b]) })
}
