package lint

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apimachinery/pkg/runtime"

	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

// Assume has the objects checked as if a template were installed, unless the files have one of its
// name. It gives the template the CRD's defaults.
func (l *Linter) Assume(t *plimsoll.ScalingRoleTemplate) error {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(t)
	if err == nil {
		defaulting.Default(fields, templateValidator().schema)
		err = runtime.DefaultUnstructuredConverter.FromUnstructured(fields, t)
	}
	if err != nil {
		return fmt.Errorf("template %s: %w", t.Name, err)
	}
	if l.assumed == nil {
		l.assumed = map[string]*plimsoll.ScalingRoleTemplate{}
	}
	l.assumed[t.Name] = t
	return nil
}

func (l *Linter) isAssumed(t *plimsoll.ScalingRoleTemplate) bool {
	return t != nil && l.assumed[t.Name] == t
}

func (l *Linter) allTemplates() []*plimsoll.ScalingRoleTemplate {
	all := map[string]*plimsoll.ScalingRoleTemplate{}
	maps.Copy(all, l.assumed)
	maps.Copy(all, l.templates)
	return slices.SortedFunc(maps.Values(all), func(a, b *plimsoll.ScalingRoleTemplate) int { return cmp.Compare(a.Name, b.Name) })
}

// HasTemplate reports whether the files have a template of some name.
func (l *Linter) HasTemplate(name string) bool { return l.templates[name] != nil }
