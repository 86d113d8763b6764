// The transforms of Winograd's F(4x4, 3x3), in f32. For a patch x of 6x6 and a filter w,
//
//   y = A' [(G w G') * (B' x B)] A        w's gradient = G' [(A y A') * (B' x B)] G
//
// where * is by element. Summed over the channels or the tiles, that is 36 products of matrices,
// with a quarter of the multiplications. The matrices evaluate polynomials at 0, +-P, +-Q and
// infinity. These points give half the error of the usual 1 and 2, and are exact in B and A.

#define P 0.625f
#define Q 1.5f
#define AT_0 (1 / (P * P * Q * Q))
#define AT_P (1 / (2 * P * P * (P * P - Q * Q)))
#define AT_Q (1 / (2 * Q * Q * (Q * Q - P * P)))

enum { OF_PATCH, OF_TILE, OF_FILTER, TO_TILE, TO_FILTER };

// B', A, G, A' or G', in place, on elements that are `s` apart.
FUNCTION void transform_line(int kind, float* v, int s) {
  const float v0 = v[0], v1 = v[s], v2 = v[2 * s], v3 = v[3 * s], v4 = v[4 * s], v5 = v[5 * s];
  if (kind == TO_TILE) {
    v[0] = v0 + (v1 + v2) + (v3 + v4);
    v[s] = P * (v1 - v2) + Q * (v3 - v4);
    v[2 * s] = P * P * (v1 + v2) + Q * Q * (v3 + v4);
    v[3 * s] = P * P * P * (v1 - v2) + (Q * Q * Q * (v3 - v4) + v5);
  } else if (kind == TO_FILTER) {
    v[0] = AT_0 * v0 + AT_P * (v1 + v2) + AT_Q * (v3 + v4);
    v[s] = AT_P * P * (v1 - v2) + AT_Q * Q * (v3 - v4);
    v[2 * s] = AT_P * P * P * (v1 + v2) + (AT_Q * Q * Q * (v3 + v4) + v5);
  } else {
    UNROLL for (int k = 1; k < 5; k += 2) {
      const float point = k == 1 ? P : Q;
      const float other = k == 1 ? Q : P;
      const float weight = kind != OF_FILTER ? 1 : k == 1 ? AT_P : AT_Q;
      const float even = kind == OF_PATCH ? v4 - other * other * v2 : v0 + point * point * v2;
      const float odd = kind == OF_PATCH  ? v3 - other * other * v1
                        : kind == OF_TILE ? v1 + point * point * v3
                                          : v1;
      v[k * s] = weight * (even + point * odd);
      v[(k + 1) * s] = weight * (even - point * odd);
    }
    if (kind == OF_PATCH) {
      v[0] = P * P * Q * Q * v0 + (v4 - (P * P + Q * Q) * v2);
      v[5 * s] = P * P * Q * Q * v1 + (v5 - (P * P + Q * Q) * v3);
    } else {
      v[0] = kind == OF_FILTER ? AT_0 * v0 : v0;
      v[5 * s] = kind == OF_FILTER ? v2 : v3;
    }
  }
}

FUNCTION void transform(int kind, float* square) {
  UNROLL for (int k = 0; k < 6; ++k) transform_line(kind, square + 6 * k, 1);
  UNROLL for (int k = 0; k < 6; ++k) transform_line(kind, square + k, 6);
}

// A thread's part.
typedef struct {
  Coordinate member;
  Coordinate channel;
  Coordinate line;
  GLOBAL float* first;  // in the planes
} Job;

FUNCTION Job job_of(Planes p, GLOBAL char* scratch, Coordinate number) {
  const Coordinate fast = take_digit(&number, p.digits[0]);
  const Coordinate slow = take_digit(&number, p.digits[1]);
  Job job;
  job.member = number;
  job.channel = p.channel == 1 ? fast : slow;
  job.line = p.channel == 1 ? slow : fast;
  job.first = (GLOBAL float*)(scratch + p.offset) + 36 * job.member * (Coordinate)p.plane +
              job.channel * (Coordinate)p.channel + job.line * (Coordinate)p.line;
  return job;
}

FUNCTION void store_square(int kind, float* square, Planes p, Job job) {
  transform(kind, square);
  UNROLL for (int k = 0; k < 36; ++k) job.first[k * (Coordinate)p.plane] = square[k];
}

FUNCTION void load_square(int kind, float* square, Planes p, Job job) {
  UNROLL for (int k = 0; k < 36; ++k) square[k] = job.first[k * (Coordinate)p.plane];
  transform(kind, square);
}

typedef struct {
  Coordinate top;
  Coordinate left;
  GLOBAL float* first;
} Patch;

FUNCTION Patch patch_of(TiledImages images, GLOBAL char* memory, Job job) {
  Coordinate tile = (Coordinate)images.first_tile + job.line;
  Patch patch;
  patch.left = 4 * take_digit(&tile, images.tiles[0]) + (Coordinate)images.left;
  patch.top = 4 * take_digit(&tile, images.tiles[1]) + (Coordinate)images.top;
  patch.first = (GLOBAL float*)(memory + images.offset) +
                (tile * images.image + job.member * images.member + job.channel * images.channel +
                 patch.top * images.row + patch.left * images.column);
  return patch;
}

FUNCTION bool has_pixel(TiledImages images, Patch patch, int row, int column) {
  return is_within(patch.top + row, images.height) & is_within(patch.left + column, images.width);
}

FUNCTION GLOBAL float* pixel_of(TiledImages images, Patch patch, int row, int column) {
  return patch.first + (row * (Coordinate)images.row + column * (Coordinate)images.column);
}

FUNCTION void transform_images(int kind, TiledImages images, Planes planes, GLOBAL char* memory,
                               GLOBAL char* scratch, Coordinate number) {
  const Job job = job_of(planes, scratch, number);
  const Patch patch = patch_of(images, memory, job);
  const int size = kind == OF_PATCH ? 6 : 4;
  wait_for_previous_kernel();
  if (number >= planes.threads) return;
  float square[36];
  UNROLL for (int k = 0; k < 36; ++k) {
    const bool exists = k / 6 < size && k % 6 < size &&
                        (job.line < planes.lines) & has_pixel(images, patch, k / 6, k % 6);
    square[k] = exists ? *pixel_of(images, patch, k / 6, k % 6) : 0;
  }
  store_square(kind, square, planes, job);
}

KERNEL(GROUP_SIZE)
void transform_patches(FIRST_GROUP TiledImages images, Planes planes, GLOBAL char* memory,
                       GLOBAL char* scratch) {
  transform_images(OF_PATCH, images, planes, memory, scratch,
                   group_id() * GROUP_SIZE + thread_id());
}

KERNEL(GROUP_SIZE)
void transform_tiles(FIRST_GROUP TiledImages images, Planes planes, GLOBAL char* memory,
                     GLOBAL char* scratch) {
  transform_images(OF_TILE, images, planes, memory, scratch, group_id() * GROUP_SIZE + thread_id());
}

KERNEL(GROUP_SIZE)
void restore_tiles(FIRST_GROUP TiledImages images, Planes planes, RowPlace bias_place,
                   GLOBAL char* memory, GLOBAL char* bias, GLOBAL char* scratch) {
  const Coordinate number = group_id() * GROUP_SIZE + thread_id();
  const Job job = job_of(planes, scratch, number);
  const Patch patch = patch_of(images, memory, job);
  wait_for_previous_kernel();
  if (number >= planes.threads || job.line >= planes.lines) return;
  float square[36];
  load_square(TO_TILE, square, planes, job);
  const float added =
      bias ? ((GLOBAL const float*)(bias + bias_place.offset))[job.member * bias_place.member +
                                                               job.channel * bias_place.row]
           : 0;
  UNROLL for (int row = 0; row < 4; ++row) {
    unsigned words[4];
    UNROLL for (int k = 0; k < 4; ++k) words[k] = as_uint(square[6 * row + k] + added);
    if (images.has_vectors) {
      if (has_pixel(images, patch, row, 0))
        store_bytes(pixel_of(images, patch, row, 0), 16, words, POLICY_OF(0));
      continue;
    }
    UNROLL for (int k = 0; k < 4; ++k) {
      if (has_pixel(images, patch, row, k))
        store_bytes(pixel_of(images, patch, row, k), 4, words + k, POLICY_OF(0));
    }
  }
}

FUNCTION GLOBAL float* tap_of(FilterPlace place, GLOBAL char* memory, Job job, int down,
                              int across) {
  return (GLOBAL float*)(memory + place.offset) +
         (job.member * place.member + job.line * place.row + job.channel * place.channel) +
         (down * place.down + across * place.across);
}

KERNEL(GROUP_SIZE)
void transform_filters(FIRST_GROUP FilterPlace place, Planes planes, GLOBAL char* memory,
                       GLOBAL char* scratch) {
  const Coordinate number = group_id() * GROUP_SIZE + thread_id();
  const Job job = job_of(planes, scratch, number);
  wait_for_previous_kernel();
  if (number >= planes.threads) return;
  float square[36];
  UNROLL for (int k = 0; k < 36; ++k) {
    const bool exists = k / 6 < 3 && k % 6 < 3 && job.line < planes.lines;
    square[k] = exists ? *tap_of(place, memory, job, k / 6, k % 6) : 0;
  }
  store_square(OF_FILTER, square, planes, job);
}

// With `adds`, the weights hold the gradient of earlier tiles.
KERNEL(GROUP_SIZE)
void restore_filters(FIRST_GROUP FilterPlace place, Planes planes, int adds, GLOBAL char* memory,
                     GLOBAL char* scratch) {
  const Coordinate number = group_id() * GROUP_SIZE + thread_id();
  const Job job = job_of(planes, scratch, number);
  wait_for_previous_kernel();
  if (number >= planes.threads || job.line >= planes.lines) return;
  float square[36];
  load_square(TO_FILTER, square, planes, job);
  UNROLL for (int k = 0; adds && k < 9; ++k) {
    square[k / 3 * 6 + k % 3] += *tap_of(place, memory, job, k / 3, k % 3);
  }
  UNROLL for (int k = 0; k < 9; ++k) {
    *tap_of(place, memory, job, k / 3, k % 3) = square[k / 3 * 6 + k % 3];
  }
}
