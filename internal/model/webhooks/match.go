package webhooks

// This file works out which webhooks kube-apiserver calls for a write, with kube-apiserver's own code.

import (
	"context"
	"slices"
	"sync"

	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apiserver/pkg/admission"
	admissioncel "k8s.io/apiserver/pkg/admission/plugin/cel"
	"k8s.io/apiserver/pkg/admission/plugin/webhook/matchconditions"
	"k8s.io/apiserver/pkg/admission/plugin/webhook/predicates/rules"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/cel/environment"
	"k8s.io/utils/ptr"
)

var compiler = sync.OnceValue(func() admissioncel.ConditionCompiler {
	return admissioncel.NewConditionCompiler(environment.MustBaseEnvSet(environment.DefaultCompatibilityVersion()))
})

// matcher is a webhook whose selector and conditions are compiled when they are first needed.
type matcher struct {
	*Webhook
	namespaces func() (labels.Selector, error)
	conditions func() admissioncel.ConditionEvaluator
}

func newMatcher(w *Webhook) matcher {
	return matcher{
		Webhook: w,
		namespaces: sync.OnceValues(func() (labels.Selector, error) {
			return metav1.LabelSelectorAsSelector(new(ptr.Deref(w.NamespaceSelector, metav1.LabelSelector{})))
		}),
		conditions: sync.OnceValue(func() admissioncel.ConditionEvaluator {
			var expressions []admissioncel.ExpressionAccessor
			for _, c := range w.MatchConditions {
				expressions = append(expressions, &matchconditions.MatchCondition{Name: c.Name, Expression: c.Expression})
			}
			return compiler().CompileCondition(expressions, admissioncel.OptionalVariableDeclarations{}, environment.StoredExpressions)
		}),
	}
}

func (m matcher) sees(namespace labels.Set) bool {
	selector, err := m.namespaces()
	return err == nil && selector.Matches(namespace)
}

// matches is true only if kube-apiserver surely calls the webhook. It gives the first error of a condition.
func (m matcher) matches(ctx context.Context, write *admission.VersionedAttributes, namespace labels.Set) (bool, error) {
	ruled := false
	for _, rule := range m.Rules {
		ruled = ruled || (&rules.Matcher{Rule: rule, Attr: write}).Matches()
	}
	if !ruled || !m.sees(namespace) || m.ObjectSelector.Size() > 0 {
		return false, nil
	}
	request := admissioncel.CreateAdmissionRequest(write, metav1.GroupVersionResource(write.GetResource()), metav1.GroupVersionKind(write.VersionedKind))
	results, _, err := m.conditions().ForInput(ctx, write, request, admissioncel.OptionalVariableBindings{}, nil, celconfig.RuntimeCELCostBudgetMatchConditions)
	for _, result := range results {
		if result.Error != nil {
			return false, result.Error
		}
	}
	return err == nil && !slices.ContainsFunc(results, func(r admissioncel.EvaluationResult) bool { return r.EvalResult.Value() != true }), err
}

// Lists reports whether kube-apiserver surely sends a write to a webhook of the configuration's list. c may be nil.
func (c *Config) Lists(ctx context.Context, req *admissionv1.AdmissionRequest, namespace labels.Set) (bool, error) {
	if c == nil {
		return false, nil
	}
	read := sync.OnceValues(func() (*admission.VersionedAttributes, error) { return attributesOf(req) })
	for _, m := range c.matchers {
		if !isList(*m.Webhook) || !m.covers(schema.GroupResource{Group: req.Resource.Group, Resource: req.Resource.Resource}) {
			continue
		}
		write, err := read()
		if err != nil {
			return false, err
		}
		if matches, err := m.matches(ctx, write, namespace); matches || err != nil {
			return matches, err
		}
	}
	return false, nil
}

func attributesOf(req *admissionv1.AdmissionRequest) (*admission.VersionedAttributes, error) {
	var objects [3]runtime.Object
	for i, raw := range [][]byte{req.Object.Raw, req.OldObject.Raw, req.Options.Raw} {
		var content map[string]any
		if len(raw) == 0 {
			continue
		} else if err := json.Unmarshal(raw, &content); err != nil {
			return nil, err
		} else if content != nil {
			objects[i] = &unstructured.Unstructured{Object: content}
		}
	}
	return attributes(req, objects[0], objects[1], objects[2]), nil
}

func attributes(req *admissionv1.AdmissionRequest, object, old, options runtime.Object) *admission.VersionedAttributes {
	kind := schema.GroupVersionKind(req.Kind)
	return &admission.VersionedAttributes{
		Attributes: admission.NewAttributesRecord(object, old, kind, req.Namespace, req.Name, schema.GroupVersionResource(req.Resource), req.SubResource,
			admission.Operation(req.Operation), options, ptr.Deref(req.DryRun, false), &user.DefaultInfo{Name: req.UserInfo.Username, Groups: req.UserInfo.Groups}),
		VersionedObject: admission.NewLazyObject(object), VersionedOldObject: admission.NewLazyObject(old), VersionedKind: kind,
	}
}
