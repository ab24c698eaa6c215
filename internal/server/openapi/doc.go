// Package openapi holds the OpenAPI definitions of berth's types and of the Kubernetes types that it serves.
package openapi
