---
Definitions:
  - &sizes [ { N: 3, lda: 4 }, { N: 8..16..4, lda: 16 } ]
  - &single { a_type: f32_r }
Defaults: { incy: 1 }
Tests:
  - name: one
    function: [ symv, { spmv: *single } ]
    <<: { uplo: [ L, U ] }
    precision: *single
    matrix_size: *sizes
    alpha: [ .NaN, 2 ]
    stride_scale: 1.5
...
