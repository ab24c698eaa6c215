// Package users keeps the users of a standalone server, and says who they are and what they may do.
package users

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"
)

// The administrator has the token in the server's own kubeconfig, and every right.
const (
	AdminName = "berth-admin"
	// AdminGroup is not system:masters, whose requests the generic server exempts from its limits on load.
	AdminGroup = "berth:admins"
)

// Roles each have the rules of the shipped ClusterRole "berth:ROLE".
var Roles = []string{"scheduler", "pool-owner", "tenant", "viewer", "monitor"}

// Grant is one role of a user.
type Grant struct {
	Role string `json:"role"`
	// Namespace confines the role as a RoleBinding would. Without it the role holds everywhere.
	Namespace string `json:"namespace,omitempty"`
}

// GrantsOf gives each role in each namespace, or everywhere if there is none. The roles for what is in no namespace
// always hold everywhere.
func GrantsOf(roles, namespaces []string) (grants []Grant, err error) {
	confined := false
	for _, role := range roles {
		if len(namespaces) == 0 || role == "pool-owner" || role == "monitor" {
			grants = append(grants, Grant{Role: role})
			continue
		}
		for _, namespace := range namespaces {
			grants, confined = append(grants, Grant{role, namespace}), true
		}
	}
	switch {
	case slices.Contains(namespaces, ""):
		return nil, errors.New("--namespace is empty; leave it out to give the role in every namespace")
	case len(roles) > 0 && len(namespaces) > 0 && !confined:
		return nil, fmt.Errorf("--namespace cannot confine the role %s: pools, members and metrics are in none", roles[0])
	}
	return grants, nil
}

// User is one file of a Dir, which has the user's name.
type User struct {
	Name    string    `json:"-"`
	Grants  []Grant   `json:"grants"`
	Created time.Time `json:"created"`
	// TokenSHA256 needs no salt or stretching, because a token is 130 random bits.
	TokenSHA256 string `json:"tokenSHA256"`
}

func hash(token string) string {
	sum := sha256.Sum256([]byte(token))
	return hex.EncodeToString(sum[:])
}

// validName allows for the common names of certificates, such as "Ann Lee" and "system:kube-scheduler".
var validName = regexp.MustCompile(`^[a-zA-Z0-9]([\w.@+: -]{0,126}[\w.@+:-])?$`)

func validateName(name string) error {
	if !validName.MatchString(name) {
		return fmt.Errorf("NAME is %q, but must be at most 128 letters, digits, inner spaces and _.@+:- that start with "+
			"a letter or digit", name)
	}
	if name == AdminName {
		return fmt.Errorf("NAME is %q, which is the administrator's", name)
	}
	return nil
}

// Validate names the argument of "berth user add" that is wrong.
func (u User) Validate() error {
	if len(u.Grants) == 0 {
		return fmt.Errorf("--role is required, and must be one of %s", strings.Join(Roles, ", "))
	}
	for _, g := range u.Grants {
		if !slices.Contains(Roles, g.Role) {
			return fmt.Errorf("--role is %q, but must be one of %s", g.Role, strings.Join(Roles, ", "))
		}
		if problems := validation.IsDNS1123Label(g.Namespace); g.Namespace != "" && len(problems) > 0 {
			return fmt.Errorf("--namespace is %q: %s", g.Namespace, problems[0])
		}
	}
	return validateName(u.Name)
}

// Dir has a file for each user, so that commands need no lock against each other or the server.
type Dir string

// In gives the users of a data directory.
func In(dataDir string) Dir { return Dir(filepath.Join(dataDir, "users")) }

// Add stores a new user, and returns the only copy of the token.
func (d Dir) Add(u User) (token string, err error) {
	if err := u.Validate(); err != nil {
		return "", err
	}
	token = rand.Text()
	u.Created, u.TokenSHA256 = time.Now().UTC().Truncate(time.Second), hash(token)
	if err := os.MkdirAll(string(d), 0o700); err != nil {
		return "", err
	}
	draft, err := os.CreateTemp(string(d), ".")
	if err != nil {
		return "", err
	}
	defer func() { _ = os.Remove(draft.Name()) }()
	if err := errors.Join(json.NewEncoder(draft).Encode(u), draft.Sync(), draft.Close()); err != nil {
		return "", err
	}
	// Unlike a rename, a link replaces nobody.
	if err = os.Link(draft.Name(), d.file(u.Name)); errors.Is(err, fs.ErrExist) {
		return "", fmt.Errorf("the user %q exists; remove it first to change its roles or token", u.Name)
	}
	return token, err
}

// Remove deletes a user.
func (d Dir) Remove(name string) error {
	if err := validateName(name); err != nil {
		return err
	}
	err := os.Remove(d.file(name))
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("there is no user %q in %s", name, d)
	}
	return err
}

// List returns the users by name. With an error it still returns those whose files are sound.
func (d Dir) List() ([]User, error) {
	files, err := os.ReadDir(string(d))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var list []User
	errs := []error{err}
	for _, file := range files {
		if strings.HasPrefix(file.Name(), ".") {
			continue
		}
		if u, err := d.read(file.Name()); err == nil {
			list = append(list, u)
		} else if !errors.Is(err, fs.ErrNotExist) {
			errs = append(errs, fmt.Errorf("%q: %w", d.file(file.Name()), err))
		}
	}
	return list, errors.Join(errs...)
}

func (d Dir) read(name string) (User, error) {
	u := User{Name: name}
	content, err := os.ReadFile(d.file(name))
	if err != nil {
		return u, err
	}
	// A file from storage format 2 has its one grant at the top.
	var only Grant
	if err := errors.Join(json.Unmarshal(content, &u), json.Unmarshal(content, &only)); err != nil {
		return u, err
	}
	if only.Role != "" {
		u.Grants = append(u.Grants, only)
	}
	return u, u.Validate()
}

func (d Dir) file(name string) string { return filepath.Join(string(d), name) }
