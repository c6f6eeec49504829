package scan

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

// EnforceIn has every entry enforced in some namespaces, besides wherever it is already.
func (v Values) EnforceIn(namespaces []string) error {
	for _, namespace := range namespaces {
		if problems := validation.IsDNS1123Label(namespace); len(problems) > 0 {
			return fmt.Errorf("%q is not the name of a namespace: %s", namespace, strings.Join(problems, "; "))
		}
	}
	for _, entry := range slices.Sorted(maps.Keys(v.Products)) {
		o, names := v.Products[entry], sets.New(namespaces...)
		switch earlier := o.EnforceIn; {
		case earlier == nil && o.Enforcement == plimsoll.EnforcementEnforce:
			continue
		case earlier == nil || o.Enforcement == plimsoll.EnforcementAudit:
		case isListOfNames(earlier):
			names.Insert(earlier.MatchExpressions[0].Values...)
		default:
			return fmt.Errorf("products.%s.enforceIn is a selector to which no name can be added, so edit it in the values", entry)
		}
		o.Enforcement, o.EnforceIn = plimsoll.EnforcementEnforce, &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
			{Key: corev1.LabelMetadataName, Operator: metav1.LabelSelectorOpIn, Values: sets.List(names)},
		}}
		v.Products[entry] = o
	}
	return nil
}

func isListOfNames(s *metav1.LabelSelector) bool {
	return len(s.MatchLabels) == 0 && len(s.MatchExpressions) == 1 &&
		s.MatchExpressions[0].Key == corev1.LabelMetadataName && s.MatchExpressions[0].Operator == metav1.LabelSelectorOpIn
}
