package workloads

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metav1validation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation/field"

	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

// maxSelector is how many labels, expressions and values a selector may have together. It goes
// into the URL of every live read of its role.
const maxSelector = 256

// Validate says what keeps a role's choice of workloads from being used.
func Validate(spec plimsoll.Workloads, path *field.Path) (errs field.ErrorList) {
	if err := CheckGroup(KindOf(spec).Group); err != nil {
		errs = append(errs, field.Invalid(path.Child("apiVersion"), spec.APIVersion, err.Error()))
	}
	if spec.Counts != nil {
		if _, err := ParseCounts(spec.Counts); err != nil {
			errs = append(errs, field.Invalid(path.Child("counts", "path"), spec.Counts.Path, err.Error()))
		}
	}
	return append(errs, ValidateSelector(spec.Selector, path.Child("selector"))...)
}

// ValidateSelector checks a label selector, which may be nil.
func ValidateSelector(selector *metav1.LabelSelector, path *field.Path) field.ErrorList {
	if err := checkSize(selector); err != nil {
		return field.ErrorList{field.Forbidden(path, err.Error())}
	}
	return metav1validation.ValidateLabelSelector(selector, metav1validation.LabelSelectorValidationOptions{}, path)
}

// ParseSelector parses a selector that is within the limit of size.
func ParseSelector(selector *metav1.LabelSelector) (labels.Selector, error) {
	if err := checkSize(selector); err != nil {
		return nil, err
	}
	return metav1.LabelSelectorAsSelector(selector)
}

func checkSize(selector *metav1.LabelSelector) error {
	if selector == nil {
		return nil
	}
	size := len(selector.MatchLabels)
	for _, requirement := range selector.MatchExpressions {
		size += max(len(requirement.Values), 1)
	}
	if size > maxSelector {
		return fmt.Errorf("it has %d labels and values; the limit is %d", size, maxSelector)
	}
	return nil
}
