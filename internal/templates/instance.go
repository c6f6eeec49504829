// Package templates keeps one ScalingRole for each installation that a template covers.
package templates

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/api/validate/content"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/plimsoll-io/plimsoll/internal/inventory"
	"github.com/plimsoll-io/plimsoll/internal/workloads"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

const (
	templateKind = "ScalingRoleTemplate"
	// instanceAnnotation says which installation a generated role is for.
	instanceAnnotation = "plimsoll.io/instance"
	byLabel, byName    = "label:", "workload:"
)

// instance is one installation under one template.
type instance struct {
	template, namespace string
	// id is the instance label's value or, without that label, the workload's name, each
	// with its prefix.
	id string
}

func instanceLabel(t *plimsoll.ScalingRoleTemplate) string {
	return cmp.Or(t.Spec.InstanceLabel, "app.kubernetes.io/instance")
}

func instanceOf(t *plimsoll.ScalingRoleTemplate, w *workloads.Workload) instance {
	if value, ok := w.Labels[instanceLabel(t)]; ok {
		return instance{t.Name, w.Namespace, byLabel + value}
	}
	return instance{t.Name, w.Namespace, byName + w.Name}
}

// generatedFor returns the instance that a role was generated for.
func generatedFor(role *plimsoll.ScalingRole) (instance, bool) {
	owner := metav1.GetControllerOfNoCopy(role)
	if owner == nil || owner.Kind != templateKind || owner.APIVersion != plimsoll.GroupVersion.String() {
		return instance{}, false
	}
	return instance{owner.Name, role.Namespace, role.Annotations[instanceAnnotation]}, true
}

func covers(t *plimsoll.ScalingRoleTemplate, namespaceLabels map[string]string) bool {
	if t.Spec.NamespaceSelector == nil {
		return true
	}
	selector, err := metav1.LabelSelectorAsSelector(t.Spec.NamespaceSelector)
	return err == nil && selector.Matches(labels.Set(namespaceLabels))
}

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// names gives the names that the instance's role may have, in order of preference.
func (i instance) names() []string {
	_, value, _ := strings.Cut(i.id, ":")
	plain := value + "-" + i.template
	stem := notInName.ReplaceAllString(strings.ToLower(plain), "-")
	hash := sha256.Sum256([]byte(i.template + "/" + i.id))
	hashed := fmt.Sprintf("%s-%x", strings.Trim(stem[:min(len(stem), 52)], "-"), hash[:5])
	if len(content.IsDNS1123Subdomain(plain)) > 0 {
		return []string{hashed}
	}
	return []string{plain, hashed}
}

// find returns the instance's role, or else the name that it should get. If others have all
// its names, it returns neither.
func (i instance) find(inv *inventory.Inventory) (role *plimsoll.ScalingRole, free string) {
	for _, name := range i.names() {
		role := inv.Role(i.namespace, name)
		if role == nil {
			free = cmp.Or(free, name)
		} else if owner, ok := generatedFor(role); ok && owner == i {
			return role, name
		}
	}
	return nil, free
}

// spec is the template's role, narrowed to the instance.
func (i instance) spec(t *plimsoll.ScalingRoleTemplate) plimsoll.ScalingRoleSpec {
	spec := t.Spec.Role.DeepCopy()
	if name, ok := strings.CutPrefix(i.id, byName); ok {
		spec.Workloads.Name, spec.Workloads.Selector = name, nil
	} else if selector := spec.Workloads.Selector; selector != nil {
		selector.MatchLabels = labels.Merge(selector.MatchLabels, labels.Set{instanceLabel(t): strings.TrimPrefix(i.id, byLabel)})
	}
	return *spec
}

func (i instance) role(t *plimsoll.ScalingRoleTemplate, name string) *plimsoll.ScalingRole {
	return &plimsoll.ScalingRole{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: i.namespace, Name: name, Annotations: map[string]string{instanceAnnotation: i.id},
			OwnerReferences: []metav1.OwnerReference{{
				APIVersion: plimsoll.GroupVersion.String(), Kind: templateKind, Name: t.Name, UID: t.UID, Controller: new(true),
			}},
		},
		Spec: i.spec(t),
	}
}

// Pending returns the role that a template will generate for a workload. It is nil if the
// template does not cover the workload, or the role is in the inventory already.
func Pending(t *plimsoll.ScalingRoleTemplate, w *workloads.Workload, namespaceLabels map[string]string, inv *inventory.Inventory) *plimsoll.ScalingRole {
	if !inventory.Select(t.Spec.Role.Workloads).Matches(w) || !covers(t, namespaceLabels) {
		return nil
	}
	i := instanceOf(t, w)
	if role, free := i.find(inv); role == nil && free != "" {
		return i.role(t, free)
	}
	return nil
}
