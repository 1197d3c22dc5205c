/* One ELF file, mapped for as long as it is open, so that it can outlive its path.
 * If it shrinks meanwhile, the lost part reads as zeros: opening a file handles SIGBUS. */
#pragma once

#include "base/error.h"
#include "base/file_identity.h"

#include <sys/stat.h>

#include <elf.h>

struct elf_file;

/* Each stores NULL if there is no usable ELF file there; only lack of memory is an error.
 * `fd` stays the caller's, and `image` is copied. */
MUST_CHECK struct error *elf_file_from_fd(int fd, struct elf_file **file);
MUST_CHECK struct error *elf_file_from_path(const char *path, struct elf_file **file);
MUST_CHECK struct error *elf_file_from_memory(const void *image, size_t size,
                                              struct elf_file **file);
/* The running kernel's vdso, which is in no file. */
MUST_CHECK struct error *elf_file_from_vdso(struct elf_file **file);
/* A second handle, which another thread may use. `file` must outlive it. */
MUST_CHECK struct error *elf_file_share(const struct elf_file *file, struct elf_file **copy);
void elf_file_destroy(struct elf_file *file);
void elf_file_cleanup(struct elf_file **file);

#define AUTO_ELF_FILE CLEANUP(elf_file_cleanup)

struct file_identity elf_file_identity(const struct elf_file *file);
/* Whether this is the very file that had this identity when it was recorded. */
bool elf_file_matches(const struct elf_file *file, const struct file_identity *identity);
bool build_id_matches(const struct build_id *id, const struct build_id *recorded);
/* As it was when opened. */
const struct stat *elf_file_status(const struct elf_file *file);
/* Whether it has been truncated or overwritten in place since then. */
bool elf_file_changed(const struct elf_file *file);

/* The file address that the byte at `offset` has in a mapping of `size` bytes of code. */
uint64_t elf_file_address_of(const struct elf_file *file, uint64_t offset, uint64_t size);
/* Whether any of these bytes of the file are in an executable segment. */
bool elf_file_has_code(const struct elf_file *file, uint64_t offset, uint64_t size);
/* The file's `size` bytes at a file address, or NULL. */
const void *elf_file_bytes(const struct elf_file *file, uint64_t address, size_t size);
/* The loaded ones. */
const Elf64_Phdr *elf_file_segments(const struct elf_file *file, size_t *count);
uint64_t elf_file_entry(const struct elf_file *file);
/* EM_X86_64 and so on. */
unsigned elf_file_machine(const struct elf_file *file);
