//go:build bench

package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/json"
)

// BenchmarkRelease upgrades a release of 200 objects, of which 20 are StatefulSets with a role each. Each upgrade changes
// every object, and two counts.
func BenchmarkRelease(b *testing.B) {
	r, dir := start(b), b.TempDir()
	var manifests strings.Builder
	for i := range 200 {
		name := fmt.Sprint("object-", i)
		if i >= 20 {
			fmt.Fprintf(&manifests, "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}, data: {revision: '{{ .Release.Revision }}'}}\n", name)
			continue
		}
		sts := statefulSet("", name, name)
		sts.APIVersion, sts.Kind, sts.Spec.Template.Spec.Containers[0].Image = "apps/v1", "StatefulSet", "product:{{ .Release.Revision }}"
		manifest, err := json.Marshal(sts)
		r.check(err)
		if i < 2 {
			manifest = []byte(strings.Replace(string(manifest), `"replicas":3`, `"replicas": {{ add 3 (mod .Release.Revision 5) }}`, 1))
		}
		fmt.Fprintf(&manifests, "---\n%s\n", manifest)
		r.check(r.admin.Create(b.Context(), scalingRole(registered, name)))
	}
	r.check(os.Mkdir(filepath.Join(dir, "templates"), 0o700))
	r.check(os.WriteFile(filepath.Join(dir, "Chart.yaml"), []byte("{apiVersion: v2, name: product, version: 1.0.0}"), 0o600))
	r.check(os.WriteFile(filepath.Join(dir, "templates", "all.yaml"), []byte(manifests.String()), 0o600))
	upgrade := func(namespace string) probe {
		return func() time.Duration {
			start := time.Now()
			_, err := r.cluster.Run(b.Context(), "", "helm", "upgrade", "--install", "product", dir, "--namespace", namespace)
			r.check(err)
			return time.Since(start)
		}
	}
	m := mediansOf(10, time.Second, []probe{upgrade(plain), upgrade(registered)})
	ratio("helm upgrade of 200 objects", m[1], m[0], 1.1, "a namespace that the guard does not see")
}
