;;; The kernels in Common Lisp. The arguments and the output are those of harness.c.

(declaim (optimize (speed 3) (safety 1) (debug 0))
         (sb-ext:muffle-conditions sb-ext:compiler-note))

;;; CLOS would not call a method that returns a constant, so each adds this.
(declaim (type (unsigned-byte 32) **bias**))
(sb-ext:defglobal **bias** 0)

(defgeneric one (x))
(defgeneric two (x y))

(macrolet ((define ()
             (let ((names (loop for i below 50 collect (intern (format nil "C~D" i)))))
               `(progn
                  (defparameter *classes* ',names)
                  ,@(loop for name in names for i from 0
                          collect `(defclass ,name () ())
                          collect `(defmethod one ((x ,name)) (+ **bias** ,i)))
                  ,@(loop for x in names for i below 4
                          append (loop for y in names for j below 4
                                       collect `(defmethod two ((x ,x) (y ,y))
                                                  (+ **bias** ,(+ (* 4 i) j)))))))))
  (define))

(defun instances (kinds)
  (let ((all (make-array 1024)))
    (dotimes (i 1024 all)
      (setf (svref all i) (make-instance (nth (rem i kinds) *classes*))))))

(defmacro summing ((i count) form)
  `(let ((sum 0))
     (declare (fixnum sum))
     (dotimes (,i (the fixnum ,count) sum)
       (incf sum (the fixnum ,form)))))

(defun dispatch_one (count kinds)
  (let ((all (instances kinds)))
    (declare (type (simple-vector 1024) all))
    (summing (i count) (one (svref all (logand i 1023))))))

(defun dispatch_two (count kinds)
  (let ((all (instances kinds)))
    (declare (type (simple-vector 1024) all))
    (summing (i count) (two (svref all (logand i 1023)) (svref all (ldb (byte 10 2) i))))))

(sb-ext:defglobal **returns** 0)

(defun descend (frames exit)
  (declare (fixnum frames) (function exit))
  (if (= frames 1) (funcall exit 1) (descend (1- frames) exit))
  (setf **returns** frames))

(defun exits (count frames)
  (summing (i count)
    (block nil
      (descend frames (lambda (value) (return value)))
      0)))

(defun offer (leave exit)
  (declare (fixnum leave) (function exit))
  (unless (= leave 0) (funcall exit 0)))

(defun blocks (count leave)
  (summing (i count)
    (block nil
      (offer leave (lambda (value) (return value)))
      1)))

(declaim (ftype (function (fixnum) (values fixnum &optional)) direct-fib)
         (ftype (function (fixnum fixnum fixnum) (values fixnum &optional)) direct-tak))

(defun direct-fib (n)
  (if (< n 2) n (+ (direct-fib (- n 1)) (direct-fib (- n 2)))))

(defun direct-tak (x y z)
  (if (< y x)
      (direct-tak (direct-tak (1- x) y z) (direct-tak (1- y) z x) (direct-tak (1- z) x y))
      z))

(defun fib (n unused) (declare (ignore unused)) (direct-fib n))
(defun tak (n unused) (declare (ignore unused)) (direct-tak (* 3 n) (* 2 n) n))

(sb-ext:defglobal **callee** nil)

(defun object-fib (n)
  (declare (fixnum n))
  (if (< n 2)
      n
      (let ((callee **callee**))
        (the fixnum (+ (the fixnum (funcall callee (- n 1))) (the fixnum (funcall callee (- n 2))))))))

(defun object-tak (x y z)
  (declare (fixnum x y z))
  (if (< y x)
      (let ((callee **callee**))
        (funcall callee
                 (funcall callee (the fixnum (1- x)) y z)
                 (funcall callee (the fixnum (1- y)) z x)
                 (funcall callee (the fixnum (1- z)) x y)))
      z))

(defun unknown_fib (n unused)
  (declare (ignore unused))
  (funcall (setf **callee** #'object-fib) n))

(defun unknown_tak (n unused)
  (declare (ignore unused))
  (funcall (setf **callee** #'object-tak) (* 3 n) (* 2 n) n))

(destructuring-bind (name first second) (last sb-ext:*posix-argv* 3)
  (let ((kernel (symbol-function (intern (string-upcase name)))))
    ;; CLOS compiles its dispatch during the first calls.
    (when (search "dispatch" name)
      (funcall kernel 100000 (parse-integer second)))
    (let* ((start (get-internal-run-time))
           (result (funcall kernel (parse-integer first) (parse-integer second))))
      (format t "~D ~F~%" result
              (/ (- (get-internal-run-time) start) internal-time-units-per-second)))))
