// Package rbac gives berth's programs the rules of the ClusterRoles in this folder, so that there is no second copy.
package rbac

import (
	"embed"
	"errors"
	"io"
	"io/fs"
	"sync"

	rbacv1 "k8s.io/api/rbac/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"
)

//go:embed *.yaml
var manifests embed.FS

// Rules returns those of a ClusterRole, such as "berth:tenant". The caller must not change them.
func Rules(clusterRole string) []rbacv1.PolicyRule { return clusterRoles()[clusterRole] }

var clusterRoles = sync.OnceValue(func() map[string][]rbacv1.PolicyRule {
	roles := map[string][]rbacv1.PolicyRule{}
	files, err := fs.Glob(manifests, "*.yaml")
	utilruntime.Must(err)
	for _, name := range files {
		file, err := manifests.Open(name)
		utilruntime.Must(err)
		for decoder := yaml.NewYAMLToJSONDecoder(file); ; {
			var role rbacv1.ClusterRole
			if err = decoder.Decode(&role); errors.Is(err, io.EOF) {
				break
			}
			utilruntime.Must(err)
			if role.Kind == "ClusterRole" {
				roles[role.Name] = role.Rules
			}
		}
	}
	return roles
})
