// Package templates says which ScalingRole a template gives each installation.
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

	"github.com/plimsoll-io/plimsoll/internal/model/inventory"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

const (
	templateKind = "ScalingRoleTemplate"
	// instanceAnnotation says which installation a generated role is for.
	instanceAnnotation = "plimsoll.io/instance"
	// givenAnnotation lists which of stopped and emergency a generated role has from its template, and not from a person.
	givenAnnotation = "plimsoll.io/from-template"
	byLabel, byName = "label:", "workload:"
)

// Instance is one installation under one template.
type Instance struct {
	Template, Namespace string
	// id is the instance label's value or, without that label, the workload's name, each
	// with its prefix.
	id string
}

func instanceLabel(t *plimsoll.ScalingRoleTemplate) string {
	return cmp.Or(t.Spec.InstanceLabel, "app.kubernetes.io/instance")
}

// InstanceOf returns the installation that a workload belongs to.
func InstanceOf(t *plimsoll.ScalingRoleTemplate, w *workloads.Workload) Instance {
	if value, ok := w.Labels[instanceLabel(t)]; ok {
		return Instance{t.Name, w.Namespace, byLabel + value}
	}
	return Instance{t.Name, w.Namespace, byName + w.Name}
}

// GeneratedFor returns the instance that a role was generated for.
func GeneratedFor(role *plimsoll.ScalingRole) (Instance, bool) {
	owner := metav1.GetControllerOfNoCopy(role)
	if owner == nil || owner.Kind != templateKind || owner.APIVersion != plimsoll.GroupVersion.String() {
		return Instance{}, false
	}
	return Instance{owner.Name, role.Namespace, role.Annotations[instanceAnnotation]}, true
}

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

func (i Instance) plainName() string {
	_, value, _ := strings.Cut(i.id, ":")
	return value + "-" + i.Template
}

// Names gives the names that the instance's role may have, in order of preference.
func (i Instance) Names() []string {
	plain := i.plainName()
	stem := notInName.ReplaceAllString(strings.ToLower(plain), "-")
	hash := sha256.Sum256([]byte(i.Template + "/" + i.id))
	hashed := fmt.Sprintf("%s-%x", strings.Trim(stem[:min(len(stem), 52)], "-"), hash[:5])
	if len(content.IsDNS1123Subdomain(plain)) > 0 {
		return []string{hashed}
	}
	return []string{plain, hashed}
}

// Find returns the instance's role, or else the name that it should get. If others have all
// its names, it returns neither.
func (i Instance) Find(inv *inventory.Inventory) (role *plimsoll.ScalingRole, free string) {
	// Most roles have the plain name, which spares working out the other.
	if role := inv.Role(i.Namespace, i.plainName()); role != nil && i.has(role) {
		return role, role.Name
	}
	for _, name := range i.Names() {
		role := inv.Role(i.Namespace, name)
		if role == nil {
			free = cmp.Or(free, name)
		} else if i.has(role) {
			return role, name
		}
	}
	return nil, free
}

// has reports whether a role with one of the instance's names is the instance's. A backup
// restores it without its owner.
func (i Instance) has(role *plimsoll.ScalingRole) bool {
	owner, generated := GeneratedFor(role)
	return generated && owner == i || IsUnowned(role) && role.Annotations[instanceAnnotation] == i.id
}

// IsUnowned reports whether a role was generated once, and has no owner now.
func IsUnowned(role *plimsoll.ScalingRole) bool {
	return metav1.GetControllerOfNoCopy(role) == nil && role.Annotations[instanceAnnotation] != ""
}

// Duplicate returns a second role of the instance, or nil. There is one if a backup restored a
// role with a hash in its name after the template had generated the role anew.
func (i Instance) Duplicate(inv *inventory.Inventory) *plimsoll.ScalingRole {
	first, _ := i.Find(inv)
	for _, name := range i.Names() {
		if role := inv.Role(i.Namespace, name); role != nil && first != nil && role.Name != first.Name && i.has(role) {
			return role
		}
	}
	return nil
}

// Spec is the template's role, narrowed to the instance.
func (i Instance) Spec(t *plimsoll.ScalingRoleTemplate, namespace Namespace) plimsoll.ScalingRoleSpec {
	spec := RoleIn(t, namespace)
	if name, ok := strings.CutPrefix(i.id, byName); ok {
		spec.Workloads.Name, spec.Workloads.Selector = name, nil
	} else if selector := spec.Workloads.Selector; selector != nil {
		selector.MatchLabels = labels.Merge(selector.MatchLabels, labels.Set{instanceLabel(t): strings.TrimPrefix(i.id, byLabel)})
	}
	return spec
}

// Role is the role that the template generates for the instance. It keeps the stop and the emergency
// that a person has set on the stored role, which may be nil.
func (i Instance) Role(t *plimsoll.ScalingRoleTemplate, namespace Namespace, name string, stored *plimsoll.ScalingRole) *plimsoll.ScalingRole {
	spec, own := i.Spec(t, namespace), setByPerson(stored, t)
	var given []string
	if own.Stopped {
		spec.Stopped = true
	} else if spec.Stopped {
		given = append(given, "stopped")
	}
	if own.Emergency != nil && (spec.Emergency == nil || spec.Emergency.Replicas <= own.Emergency.Replicas) {
		spec.Emergency = own.Emergency
	} else if spec.Emergency != nil {
		given = append(given, "emergency")
	}
	annotations := map[string]string{instanceAnnotation: i.id, givenAnnotation: strings.Join(given, ",")}
	if product := t.Labels[plimsoll.ProductLabel]; product != "" {
		annotations[plimsoll.ProductLabel] = product
	}
	return &plimsoll.ScalingRole{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: i.Namespace, Name: name, Annotations: annotations,
			OwnerReferences: []metav1.OwnerReference{{
				APIVersion: plimsoll.GroupVersion.String(), Kind: templateKind, Name: t.Name, UID: t.UID, Controller: new(true),
			}},
		},
		Spec: spec,
	}
}

func setByPerson(role *plimsoll.ScalingRole, t *plimsoll.ScalingRoleTemplate) (own plimsoll.ScalingRoleSpec) {
	if role == nil {
		return own
	}
	// A role that was stored without the annotation has from its template whatever that has.
	given, known := role.Annotations[givenAnnotation]
	own.Stopped = role.Spec.Stopped && !strings.Contains(given, "stopped") && (known || !t.Spec.Role.Stopped)
	if !strings.Contains(given, "emergency") && (known || t.Spec.Role.Emergency == nil) {
		own.Emergency = role.Spec.Emergency
	}
	return own
}

// Pending returns the role that a template will generate for a workload. It is nil if the
// template does not cover the workload, or the role is in the inventory already.
func Pending(t *plimsoll.ScalingRoleTemplate, w *workloads.Workload, namespace Namespace, inv *inventory.Inventory) *plimsoll.ScalingRole {
	if !Covers(t, namespace) || !MayCreate(t, namespace) {
		return nil
	}
	i := InstanceOf(t, w)
	if role, free := i.Find(inv); role == nil && free != "" && inventory.Select(t.Spec.Role.Workloads).Matches(w) && MayMatch(t, w) {
		return i.Role(t, namespace, free, nil)
	}
	return nil
}

// OfProduct reports whether a role was generated from a product's entry of the catalogue.
func OfProduct(role *plimsoll.ScalingRole) bool {
	_, generated := GeneratedFor(role)
	return generated && role.Annotations[plimsoll.ProductLabel] != "" && !role.Spec.Workloads.Fallback
}
