package workloads

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/plimsoll-io/plimsoll/internal/model/text"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
	"github.com/plimsoll-io/plimsoll/pkg/constraints"
)

var confirmationForm = regexp.MustCompile(`^(?:(.+):)?\s*(\d+)-to-(\d+)$`)

// MaxConfirmations is the length of the annotation, which is kept for every workload that has it.
const MaxConfirmations = 4096

// ParseConfirmations reads the value of the annotation plimsoll.io/confirm-scale, by key. That of
// an object with one count has the empty key.
func ParseConfirmations(value string) (map[string]constraints.Confirmation, error) {
	const form = "write FROM-to-TO, such as 5-to-3; on an object with several counts, a list by key, such as hot:5-to-3,warm:2-to-0"
	if len(value) > MaxConfirmations {
		return nil, fmt.Errorf("it has more than %d characters", MaxConfirmations)
	}
	confirmations := map[string]constraints.Confirmation{}
	for item := range strings.SplitSeq(value, ",") {
		parts := confirmationForm.FindStringSubmatch(strings.TrimSpace(item))
		if parts == nil {
			return nil, fmt.Errorf("%q cannot be read: %s", text.Truncate(item, 100), form)
		}
		from, fromErr := strconv.ParseInt(parts[2], 10, 32)
		to, toErr := strconv.ParseInt(parts[3], 10, 32)
		_, repeated := confirmations[parts[1]]
		switch {
		case fromErr != nil || toErr != nil:
			return nil, fmt.Errorf("%q has a count above %d: %s", text.Truncate(item, 100), math.MaxInt32, form)
		case from == to:
			return nil, fmt.Errorf("%q is no change: %s", text.Truncate(item, 100), form)
		case repeated:
			return nil, fmt.Errorf("it confirms two changes to one count: %s", form)
		}
		confirmations[parts[1]] = constraints.Confirmation{From: int32(from), To: int32(to)}
	}
	return confirmations, nil
}

// CheckConfirmations finds fault with the annotation, if the workload has it.
func (w *Workload) CheckConfirmations() *field.Error {
	if value, ok := w.Annotations[plimsoll.ConfirmScaleAnnotation]; ok {
		if _, err := ParseConfirmations(value); err != nil {
			return field.Invalid(field.NewPath("metadata", "annotations").Key(plimsoll.ConfirmScaleAnnotation), field.OmitValueType{}, err.Error())
		}
	}
	return nil
}

// Confirmation returns what the holder's annotation confirms of the group, spent or not, or nil.
func (g *Group) Confirmation() *constraints.Confirmation { return g.ConfirmationIn(g.Holder) }

// ConfirmationIn is Confirmation for another version of the holder.
func (g *Group) ConfirmationIn(holder *Workload) *constraints.Confirmation {
	if value, ok := holder.Annotations[plimsoll.ConfirmScaleAnnotation]; ok {
		all, _ := ParseConfirmations(value)
		if c, ok := all[g.Key()]; ok {
			return &c
		}
	}
	return nil
}

// Confirming gives the annotation's value that confirms a change to the group.
func (g *Group) Confirming(replicas int32) string {
	value := constraints.Confirmation{From: g.Replicas, To: replicas}.String()
	if g.Key() != "" {
		value = g.Key() + ":" + value
	}
	return value
}
