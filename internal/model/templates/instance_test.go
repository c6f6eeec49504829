package templates_test

import (
	"regexp"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/plimsoll-io/plimsoll/internal/model/inventory"
	"github.com/plimsoll-io/plimsoll/internal/model/templates"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
	"github.com/plimsoll-io/plimsoll/test/memory"
)

func TestPending(t *testing.T) {
	template := &plimsoll.ScalingRoleTemplate{
		ObjectMeta: metav1.ObjectMeta{Name: "t"}, Spec: plimsoll.ScalingRoleTemplateSpec{InstanceLabel: "instance", Role: memory.RoleSpec("")},
	}
	member := func(labels string) *workloads.Workload {
		return memory.Workload(workloads.StatefulSet, "a", "labels: {"+labels+"}", "")
	}
	lake := member("role: r, instance: lake")
	generated := templates.InstanceOf(template, lake).Role(template, templates.Namespace{}, "lake-t", nil)
	for name, tt := range map[string]struct {
		workload  *workloads.Workload
		namespace templates.Namespace
		stored    *plimsoll.ScalingRole
		want      string
	}{
		"by its label":                  {workload: lake, want: "^lake-t$"},
		"without one":                   {workload: member("role: r"), want: "^a-t$"},
		"a label that is no name":       {workload: member("role: r, instance: Big_Lake"), want: "^big-lake-t-[0-9a-f]{10}$"},
		"a name that is taken":          {workload: lake, stored: memory.Role("lake-t", ""), want: "^lake-t-[0-9a-f]{10}$"},
		"generated already":             {workload: lake, stored: generated, want: "^$"},
		"or restored without its owner": {workload: lake, stored: memory.Backup(generated), want: "^$"},
		"not selected":                  {workload: member("role: other"), want: "^$"},
		"in kube-system":                {workload: lake, namespace: templates.Namespace{Name: "kube-system"}, want: "^$"},
		"in Plimsoll's own namespace":   {workload: lake, namespace: templates.Namespace{Own: true}, want: "^$"},
	} {
		var inv inventory.Inventory
		if tt.stored != nil {
			inv.PutRole(tt.stored)
		}
		var got string
		if role := templates.Pending(template, tt.workload, tt.namespace, &inv); role != nil {
			got = role.Name
			if selection := inventory.Select(role.Spec.Workloads); !selection.Matches(tt.workload) || selection.Matches(memory.StatefulSet("b", 1)) {
				t.Errorf("%s: the role is not narrowed to the installation: %+v", name, role.Spec.Workloads)
			}
		}
		if !regexp.MustCompile(tt.want).MatchString(got) {
			t.Errorf("%s: the role is %q, not %s", name, got, tt.want)
		}
	}
}
